#include "client/local/inquiry.h"

#include <sys/stat.h>

#include <algorithm>

#include "client/local/fact_finder.h"
#include "client/local/one_shot.h"
#include "common/base/text.h"
#include "common/os/host.h"
#include "common/os/locations.h"
#include "common/visibility/variables.h"

namespace capsd {
namespace {

Result<std::vector<Gate>> LoadGatesAt(const std::string& path) {
  struct stat info = {};
  const bool is_directory = ::stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
  return is_directory ? LoadGatesDirectory(path) : LoadGatesFile(path);
}

// Whether the snapshot's device files are this machine's. A file from another boot is a recording.
bool IsOfThisMachine(const Source& source) {
  const Snapshot& snapshot = *source.snapshot;
  if (source.kind == SourceKind::kAssumed || snapshot.recording == true) return false;
  if (source.kind != SourceKind::kFile) return true;
  return !snapshot.host.boot_id.empty() &&
         snapshot.host.boot_id == ReadBootId(Root(snapshot.host.root));
}

bool HasOverride(const Environment& environment) {
  const auto variables = environment.Variables();
  return std::any_of(variables.begin(), variables.end(),
                     [](const auto& variable) { return IsOverrideVariable(variable.first); });
}

}  // namespace

// The outcome of the probe in the job's own environment.
struct Inquiry::Settled {
  std::optional<Source> source;  // Nothing if the probe failed.
  View view;
  std::string failure;
};

Result<std::vector<Gate>> LoadCallerGates(const std::vector<std::string>& files,
                                          const Environment& environment) {
  const auto listed = Words(environment.Get("CAPSD_GATES").value_or(""), ":");
  std::vector<std::string> paths(listed.begin(), listed.end());
  paths.insert(paths.end(), files.begin(), files.end());
  std::vector<Gate> gates;
  for (const std::string& path : paths) {
    const auto more = LoadGatesAt(path);
    if (!more) return more.error();
    gates.insert(gates.end(), more->begin(), more->end());
  }
  return gates;
}

Result<std::optional<Vendor>> ChosenRuntime(const std::optional<std::string>& name,
                                            const Environment& environment) {
  const auto chosen = name ? std::string_view(*name) : environment.GetNonEmpty("CAPSD_GPU_RUNTIME");
  if (!chosen) return std::optional<Vendor>();
  if (const auto vendor = VendorOfRuntime(Trim(*chosen))) return vendor;
  return Error{Cat(name ? "" : "CAPSD_GPU_RUNTIME: ", "unknown runtime ", Quoted(*chosen),
                   "; write cuda, hip or level_zero")};
}

Result<std::unique_ptr<Inquiry>> Inquiry::Open(InquiryOptions options, Environment environment,
                                               const Inquiry* previous) {
  std::unique_ptr<Inquiry> inquiry(new Inquiry);
  inquiry->options_ = std::move(options);
  inquiry->environment_ = std::move(environment);
  if (Status opened = inquiry->Initialize(previous); !opened) return opened.error();
  return inquiry;
}

Status Inquiry::Initialize(const Inquiry* previous) {
  const auto runtime = ChosenRuntime(options_.runtime, environment_);
  if (!runtime) return runtime.error();
  runtime_ = *runtime;
  auto caller_gates = LoadCallerGates(options_.gate_files, environment_);
  if (!caller_gates) return caller_gates.error();
  caller_gates_ = *std::move(caller_gates);

  auto source = OpenSource(options_.source, environment_, previous ? &previous->source_ : nullptr);
  if (!source) return source.error();
  source_ = *std::move(source);
  if (!options_.whole_node && HasOverride(environment_)) {
    auto catalog = LoadCatalog();
    if (!catalog) return catalog.error();
    override_catalog_ = *std::move(catalog);
  }
  view_ = MakeView(source_);

  if (source_.kind == SourceKind::kPublished && IsOfThisMachine(source_) && !options_.whole_node) {
    may_settle_ = *FallbackAllowed(options_.source, environment_);
  }
  if (previous != nullptr) {
    const Settled* settled = previous->settled_.load();
    earlier_probe_ = settled != nullptr ? settled->source : previous->earlier_probe_;
  }
  // A mistake in the caller's own gates is reported at once, whether or not one is used.
  if (caller_gates_.empty()) return {};
  const auto gates = LoadGates();
  if (!gates) return gates.error();
  gates_ = *gates;
  return {};
}

Inquiry::~Inquiry() { delete settled_.load(); }

View Inquiry::MakeView(const Source& source) const {
  if (options_.whole_node) return NodeView(source.snapshot);
  const bool is_here = IsOfThisMachine(source);
  JobContext job{.runtime = runtime_,
                 .environment = environment_,
                 .same_runtime = source.kind == SourceKind::kProbe || !is_here};
  if (is_here) job.unreachable_nodes = UnreachableNodes(*source.snapshot);
  return JobView(source.snapshot, job, override_catalog_.get());
}

Result<std::shared_ptr<const Catalog>> Inquiry::LoadCatalog() const {
  auto catalog = Catalog::Load(ConfigDirectory(environment_) + "/catalog.d");
  if (catalog) return std::make_shared<const Catalog>(*std::move(catalog));
  // A daemon keeps serving its last good catalog, and so a bad file must not stop its clients.
  if (source_.kind != SourceKind::kPublished) return catalog.error();
  return std::make_shared<const Catalog>(Catalog::BuiltIn());
}

Result<std::shared_ptr<const GateSet>> Inquiry::LoadGates() const {
  if (gates_) return gates_;
  // A daemon has read and checked the node's gates, and they come with its snapshot.
  std::vector<Gate> unchecked;
  if (source_.kind != SourceKind::kPublished) {
    auto local = LoadGatesDirectory(ConfigDirectory(environment_) + "/gates.d");
    if (!local) return local.error();
    unchecked = *std::move(local);
  }
  unchecked.insert(unchecked.end(), caller_gates_.begin(), caller_gates_.end());
  auto gates = std::make_shared<GateSet>(GateSet::BuiltIn());
  gates->Add(source_.snapshot->gates);
  gates->Add(unchecked);
  std::shared_ptr<const GateSet> result = std::move(gates);
  const Status checked = CheckGates(unchecked, {.snapshot = source_.snapshot.get(),
                                                .catalog = [this] { return LoadCatalog(); },
                                                .gates = [&] { return result; }});
  if (!checked) return checked.error();
  return result;
}

Result<Requirement> Inquiry::Compile(std::string_view text) const {
  return Requirement::Compile(text, {.snapshot = source_.snapshot.get(),
                                     .catalog = [this] { return LoadCatalog(); },
                                     .gates = [this] { return LoadGates(); }});
}

void Inquiry::FindFacts(const Requirement& requirement, const View& view, Scope scope) const {
  while (true) {
    const std::vector<FactKey> wanted = WantedFacts(requirement, view, facts_, scope);
    if (wanted.empty()) return;
    for (JobFact& fact : FindJobFacts(wanted, environment_, options_.python)) {
      facts_.Add(std::move(fact));
    }
    if (facts_.Find(wanted[0]) == nullptr) return;
  }
}

const Inquiry::Settled& Inquiry::Settle() const {
  if (const Settled* settled = settled_.load()) return *settled;
  SourceOptions options = options_.source;
  if (!source_.snapshot->host.root.empty()) options.root = source_.snapshot->host.root;
  auto mine = std::make_unique<Settled>();
  auto probed = ProbeOnce(options, environment_, earlier_probe_ ? &*earlier_probe_ : nullptr);
  if (probed) {
    probed->note = "the verdict hangs on the job's own runtime";
    mine->view = MakeView(*probed);
    mine->source = *std::move(probed);
  } else {
    mine->failure = probed.error().message;
  }
  Settled* other = nullptr;
  return settled_.compare_exchange_strong(other, mine.get()) ? *mine.release() : *other;
}

Inquiry::Listing Inquiry::List() const {
  if (may_settle_ && view_.job_runtime_may_differ) {
    if (const Settled& settled = Settle(); settled.source) return {settled.view, *settled.source};
  }
  return {view_, source_};
}

const Inquiry::Settled* Inquiry::Prepare(const Requirement& requirement, Scope scope) const {
  FindFacts(requirement, view_, scope);
  if (!may_settle_ || !JobRuntimeMayDiffer(requirement, view_, facts_, scope)) return nullptr;
  const Settled& settled = Settle();
  if (settled.source) FindFacts(requirement, settled.view, scope);
  return &settled;
}

SourcedAnswer Inquiry::Check(const Requirement& requirement, Scope scope) const {
  const Settled* settled = Prepare(requirement, scope);
  if (settled != nullptr && settled->source) {
    SourcedAnswer result = {Explain(requirement, settled->view, facts_, scope), &*settled->source};
    result.answer.job_runtime_may_differ = false;
    return result;
  }
  Answer answer = Explain(requirement, view_, facts_, scope);
  if (settled != nullptr) {
    answer.verdict = Truth::kUnknown;
    answer.summary = "the verdict hangs on the job's own runtime, and a probe of that failed: " +
                     Printable(settled->failure);
  }
  return {std::move(answer), &source_};
}

Truth Inquiry::Test(const Requirement& requirement, Scope scope) const {
  const Truth verdict = Decide(requirement, view_, facts_, scope);
  if (verdict != Truth::kUnknown &&
      !(may_settle_ && JobRuntimeMayDiffer(requirement, view_, facts_, scope))) {
    return verdict;
  }
  const Settled* settled = Prepare(requirement, scope);
  if (settled != nullptr && !settled->source) return Truth::kUnknown;
  return Decide(requirement, settled != nullptr ? settled->view : view_, facts_, scope);
}

}  // namespace capsd
