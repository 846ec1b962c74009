#include "client/cli/subject.h"

#include <unistd.h>

#include <cerrno>

#include "client/cli/flags.h"
#include "client/cli/late_start.h"
#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/locations.h"

namespace capsd::cli {
namespace {

// For a subject that no Inquiry stands behind.
Status AddGates(const Call& call, const std::vector<Gate>& of_node, Subject& subject) {
  const Result<std::vector<Gate>> own =
      LoadCallerGates(call.arguments.Values(kGates), call.environment);
  if (!own) return own.error();
  auto gates = std::make_shared<GateSet>(GateSet::BuiltIn());
  gates->Add(of_node);
  gates->Add(*own);
  subject.gates = std::move(gates);
  return CheckGates(*own, subject.vocabulary());
}

Result<Subject> FromDaemon(const Call& call, const std::string& address, bool whole_node) {
  const Result<std::optional<Vendor>> runtime =
      ChosenRuntime(call.arguments.Value(kRuntime), call.environment);
  if (!runtime) return runtime.error();
  const Result<std::unique_ptr<Remote>> remote = OpenRemote(call, address);
  if (!remote) return remote.error();
  Result<Snapshot> reply = (*remote)->GetSnapshot();
  if (!reply) return reply.error();
  const auto snapshot = std::make_shared<const Snapshot>(*std::move(reply));

  Subject subject = {.origin = RemoteOrigin((*remote)->address(), *snapshot)};
  const bool here = IsOnThisNode((*remote)->address());
  Result<Catalog> catalog = Catalog::Load(ConfigDirectory(call.environment) + "/catalog.d");
  // The daemon has resolved its devices, and reports a bad catalog.d itself.
  subject.catalog =
      std::make_shared<const Catalog>(here && catalog ? *std::move(catalog) : Catalog::BuiltIn());
  if (whole_node || !here) {
    subject.view = NodeView(snapshot);
  } else {
    const JobContext job = {.runtime = *runtime,
                            .environment = call.environment,
                            .unreachable_nodes = UnreachableNodes(*snapshot),
                            .same_runtime = subject.origin.recording};
    subject.view = JobView(snapshot, job, subject.catalog.get());
  }
  if (Status added = AddGates(call, snapshot->gates, subject); !added) return added.error();
  return subject;
}

Result<Subject> FromInquiry(const Inquiry& inquiry) {
  Result<std::shared_ptr<const Catalog>> catalog = inquiry.LoadCatalog();
  if (!catalog) return catalog.error();
  Result<std::shared_ptr<const GateSet>> gates = inquiry.LoadGates();
  if (!gates) return gates.error();
  const Inquiry::Listing listing = inquiry.List();
  return Subject{LocalOrigin(listing.source), listing.view, *std::move(catalog), *std::move(gates)};
}

Result<Subject> FromConfigDirectory(const Call& call) {
  const std::string directory = ConfigDirectory(call.environment);
  Result<Catalog> catalog = Catalog::Load(directory + "/catalog.d");
  if (!catalog) return catalog.error();
  const Result<std::vector<Gate>> gates = LoadGatesDirectory(directory + "/gates.d");
  if (!gates) return gates.error();
  Subject subject = {.origin = {.kind = "catalog", .description = "the catalog; no GPU was asked"},
                     .view = NodeView(std::make_shared<const Snapshot>()),
                     .catalog = std::make_shared<const Catalog>(*std::move(catalog))};
  if (Status added = AddGates(call, *gates, subject); !added) return added.error();
  if (Status checked = CheckGates(*gates, subject.vocabulary()); !checked) return checked.error();
  return subject;
}

bool NamesLocalSource(const Call& call) {
  return call.arguments.Has(kSnapshot) || call.arguments.Has(kAssume) ||
         call.arguments.Has(kProbe) || call.environment.GetNonEmpty("CAPSD_SNAPSHOT") ||
         call.environment.GetNonEmpty("CAPSD_ASSUME");
}

}  // namespace

Status CheckSourceFlags(const Arguments& arguments) {
  if (arguments.Has(kRoot) && !arguments.Has(kProbe)) return Error{"--root needs --probe"};
  if (Status one = arguments.AtMostOne({&kNode, &kRuntime}); !one) return one;
  return arguments.AtMostOne({&kAddress, &kSnapshot, &kAssume, &kProbe});
}

InquiryOptions LocalOptions(const Arguments& arguments) {
  std::optional<std::string> file = arguments.Value(kSnapshot);
  if (file == "-") file = "/dev/stdin";
  return {.source = {.snapshot_file = std::move(file),
                     .assume = arguments.Value(kAssume),
                     .probe = arguments.Has(kProbe),
                     .root = arguments.Value(kRoot)},
          .runtime = arguments.Value(kRuntime),
          .whole_node = arguments.Has(kNode),
          .gate_files = arguments.Values(kGates)};
}

Result<std::unique_ptr<Remote>> OpenRemote(const Call& call, std::string address) {
  const Arguments& arguments = call.arguments;
  RemoteOptions options = {.address = std::move(address),
                           .tls = {.ca_file = arguments.Value(kTlsCa).value_or(""),
                                   .certificate_file = arguments.Value(kTlsCert).value_or(""),
                                   .key_file = arguments.Value(kTlsKey).value_or(""),
                                   .server_name = arguments.Value(kTlsServerName).value_or("")}};
  const auto timeout = arguments.Seconds(kTimeout);
  if (!timeout) return timeout.error();
  options.timeout = timeout->value_or(options.timeout);
  options.refresh_timeout = timeout->value_or(options.refresh_timeout);
  StartGrpcLibraries();
  return Remote::Open(std::move(options), call.environment);
}

Result<std::optional<std::string>> ChosenPython(const Call& call,
                                                std::optional<std::string> fallback) {
  const std::optional<std::string> name = call.arguments.Value(kPython);
  if (!name) return fallback;
  const Result<std::string> path = FindProgram(*name, call.environment);
  if (!path) return Error{Cat("--python: ", path.error().message)};
  if (access(path->c_str(), X_OK) != 0) return SystemError(Cat("--python ", *path), errno);
  return std::optional(*path);
}

Vocabulary Subject::vocabulary() const {
  return {.snapshot = view.snapshot.get(),
          .catalog = [known = catalog] { return Result(known); },
          .gates = [known = gates] { return Result(known); }};
}

Result<Subject> OpenSubject(const Call& call, Reach reach) {
  if (Status checked = CheckSourceFlags(call.arguments); !checked) return checked.error();
  InquiryOptions options = LocalOptions(call.arguments);
  if (reach != Reach::kJob) options.whole_node = true;

  const std::vector<std::string> addresses = call.arguments.Values(kAddress);
  if (addresses.size() > 1) return Error{"only `capsctl check` takes more than one --address"};
  if (!addresses.empty()) return FromDaemon(call, addresses[0], options.whole_node);

  if (reach == Reach::kNames && !NamesLocalSource(call)) {
    options.source.fallback = false;
    if (!OpenSource(options.source, call.environment)) return FromConfigDirectory(call);
  }
  const auto inquiry = Inquiry::Open(std::move(options), call.environment);
  if (!inquiry) return inquiry.error();
  return FromInquiry(**inquiry);
}

}  // namespace capsd::cli
