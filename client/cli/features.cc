// capsctl features: the words of the requirement language, with their meanings.
#include "client/cli/commands.h"
#include "client/cli/flags.h"
#include "client/cli/subject.h"
#include "client/cli/table.h"

namespace capsd::cli {
namespace {

struct Fact {
  std::string_view name;
  std::string_view example;
  std::string_view meaning;
};

// clang-format off
constexpr Fact kFacts[] = {
  {"vendor", "vendor == amd", "nvidia, amd or intel"},
  {"arch", "arch in (sm_90, gfx942)", "The architecture; < and > only with sm_* names"},
  {"physical_arch", "physical_arch == gfx1151", "The real chip, under HSA_OVERRIDE_GFX_VERSION"},
  {"family", "family == hopper", "The architecture's family"},
  {"memory", "memory >= 40GiB", "What the runtime can allocate"},
  {"shared_memory", "shared_memory >= 200KiB", "The most that one block can opt in to"},
  {"l2_cache", "l2_cache >= 32MiB", "The size of the L2 cache"},
  {"compute_units", "compute_units >= 100", "SMs, CUs or Xe cores"},
  {"warp_size", "warp_size == 64", "Lanes in a warp"},
  {"integrated", "not integrated", "It shares the host's memory"},
  {"partition", "not partition", "It is a part of a card"},
  {"usable", "usable", "The vendor's runtime initialised it"},
  {"wsl", "not wsl", "The node is WSL"},
  {"true", "true", "Always yes, for a gate that is to be on"},
  {"false", "false", "Always no, for a gate that is to be off"},
  {"nvidia_driver", "nvidia_driver >= 570", "NVIDIA's driver version"},
  {"cuda_driver", "cuda_driver >= 12.4", "The newest CUDA that the driver supports"},
  {"amdgpu_driver", "amdgpu_driver >= 6.8", "The amdgpu kernel module's version"},
  {"node_library", R"(node_library("cudnn") >= 9)", "The copy that the node's loader would pick"},
  {"package", R"(package("triton") >= 3.4)", "Installed in the job's Python"},
  {"symbol", R"(symbol("torch", "compile"))", "The job's Python can import it"},
  {"env", R"(env("USE_FP8", 0) > 0)", "The job's variable, with a default"},
  {"runs", R"(runs("sm_80 compute_90"))", "Code built for these targets loads"},
  {"gate", R"(gate("rocm.usable"))", "A named requirement; see `capsctl gates`"},
};
// clang-format on

// As `capsctl check --node` would say; nothing if there is no device to say it of.
std::optional<Truth> OnNode(const Subject& subject, std::string_view feature) {
  const Result<Requirement> requirement = Requirement::Compile(feature);
  if (!requirement || subject.view.devices.empty()) return std::nullopt;
  return Decide(*requirement, subject.view, JobFacts(), Scope::All());
}

std::string FeaturesJson(const Subject& subject) {
  JsonWriter out(JsonStyle::kIndented);
  out.BeginObject().Key("features").BeginArray();
  for (Feature feature = 0; feature < kFeatureCount; ++feature) {
    const FeatureInfo& info = kFeatures[feature];
    out.BeginObject().Key("name").String(info.name).Key("meaning").String(info.meaning);
    WriteOptional(out, "vendor", info.owner ? Name(*info.owner) : "");
    out.Key("architectures").BeginArray();
    for (const Chip& chip : subject.catalog->chips()) {
      if (chip.features.Get(feature) == Truth::kYes) out.String(Name(chip.arch));
    }
    out.EndArray();
    if (const auto verdict = OnNode(subject, info.name)) out.Key("verdict").String(Name(*verdict));
    out.EndObject();
  }
  out.EndArray().Key("facts").BeginArray();
  for (const Fact& fact : kFacts) {
    out.BeginObject().Key("name").String(fact.name).Key("meaning").String(fact.meaning);
    out.Key("example").String(fact.example).EndObject();
  }
  out.EndArray().Key("libraries").BeginArray();
  for (const std::string_view name : kLibraryNames) out.String(name);
  WriteOrigin(out.EndArray(), subject.origin);
  return out.EndObject().Text();
}

Result<Exit> Features(const Call& call) {
  const Result<Subject> subject = OpenSubject(call, Reach::kNames);
  if (!subject) return subject.error();
  Console& console = call.console;
  if (call.arguments.Has(kJson)) {
    console.PrintLine(FeaturesJson(*subject));
    return Exit::kYes;
  }
  Table features({"FEATURE", "VENDOR", "NODE", "MEANING"});
  for (const FeatureInfo& info : kFeatures) {
    const std::optional<Truth> verdict = OnNode(*subject, info.name);
    features.Add({info.name, info.owner ? Name(*info.owner) : "any",
                  verdict ? Cell(*verdict) : Cell(""), info.meaning});
  }
  features.Print(console);
  console.PrintLine();
  Table facts({"FACT", "EXAMPLE", "MEANING"});
  for (const Fact& fact : kFacts) facts.Add({fact.name, fact.example, fact.meaning});
  facts.Print(console);
  console.PrintLine();
  const std::string rest =
      Cat("Combine them with and, or, not, true, false and brackets. node_library takes ",
          Join(kLibraryNames, ", "), '.');
  for (const std::string& line : Wrap(rest, console.width().value_or(100))) console.PrintLine(line);
  PrintOrigin(console, subject->origin);
  return Exit::kYes;
}

constexpr const Flag* kFlags[] = {&kJson};

}  // namespace

constinit const Command kFeatureList = {
    .name = "features",
    .summary = "The words that a requirement can use, with their meanings",
    .details = R"(With a daemon or another source, it also says which features the whole node has.

Examples:
  capsctl features
  capsctl features --assume gfx942
)",
    .flags = kFlags,
    .shared_flags = kSourceFlags,
    .run = Features,
};

}  // namespace capsd::cli
