// Slurm's node definition, in its static and dynamic form, and the gres.conf lines that go with it.
#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/text.h"
#include "common/export/formats.h"
#include "common/export/names.h"

namespace capsd {
namespace {

constexpr Alphabet kTokenAlphabet = {"_.-", 128};
constexpr Alphabet kNodeAlphabet = {"-_.", 255};

// The GPUs that `--gres=gpu:NAME:1` chooses among.
struct GresType {
  std::string name;
  std::vector<ViewDevice> gpus;
};

// "nvidia_h100_80gb_hbm3", as Slurm's own detection spells it.
std::string TypeName(const Device& device) {
  std::string name = Lower(Slug(ProductName(device), kTokenAlphabet));
  if (name.empty()) name = Slug(ArchName(device), kTokenAlphabet);
  if (name.empty()) return std::string(Name(device.vendor));
  // Slurm would read "4090" or "8g" as a count, and "no_consume" as a flag.
  const bool misread = IsDigit(name.front()) || name.find("no_consume") != std::string::npos;
  if (misread) std::erase(name, '_');
  return misread ? Cat(Name(device.vendor), "_", name) : name;
}

// Slurm numbers GPUs type by type, in the order of their lines, and puts those numbers in the
// visibility variables. So this is as near to the runtime's order as the types allow.
std::vector<GresType> GresTypes(const NodeFacts& node) {
  std::vector<ViewDevice> gpus = node.gpus();
  std::ranges::sort(gpus, {}, [](const ViewDevice& gpu) {
    return std::tuple(gpu.device->vendor, gpu.device->runtime_index.value_or(UINT32_MAX),
                      gpu.node_index);
  });
  std::vector<GresType> types;
  for (const ViewDevice& gpu : gpus) {
    std::string name = TypeName(*gpu.device);
    auto type = std::ranges::find(types, name, &GresType::name);
    if (type == types.end()) type = types.insert(type, {std::move(name), {}});
    type->gpus.push_back(gpu);
  }
  return types;
}

// Whether a job that names `word` would take it for a hardware fact, here or on another node.
bool NamesHardware(std::string_view word, const NodeFacts& node) {
  return FindFeature(word) || ParseVendor(word) || ParseArchitecture(word) ||
         node.Count(ArchName).contains(std::string(word)) ||
         std::ranges::any_of(node.catalog().chips(), [&](const Chip& chip) {
           return chip.family == word || Name(chip.arch) == word;
         });
}

std::vector<std::string> FeatureTokens(const NodeFacts& node, std::vector<std::string>& warnings) {
  std::vector<std::string> tokens;
  std::set<std::string> seen;
  const auto add = [&](const std::string& token) {
    if (seen.insert(token).second) tokens.push_back(token);
  };
  for (const auto fact : {VendorName, ArchName, FamilyName}) {
    const std::string value = node.Shared(fact);
    if (!value.empty() && !FindFeature(value)) add(DistinctName(value, kTokenAlphabet));
  }
  for (Feature feature = 0; feature < Feature{kFeatureCount}; ++feature) {
    if (node.Has(feature) == Truth::kYes) add(std::string(kFeatures[feature].name));
  }
  for (const CompiledGate& gate : node.gates()) {
    if (!node.Admits(gate)) continue;
    const std::string token = NamesHardware(gate.name, node)
                                  ? Cat("gate.", gate.name)
                                  : DistinctName(gate.name, kTokenAlphabet);
    if (token != gate.name) {
      warnings.push_back(Cat("gate ", Quoted(gate.name),
                             " cannot be a Slurm feature of that name, so it is ", token));
    }
    add(token);
  }
  return tokens;
}

// Appends the node's Gres and features to `words`, and makes them one line.
Result<Exported> DefineNode(const NodeFacts& node, std::vector<std::string> words,
                            std::string_view features_key) {
  if (const Status complete = node.RequireComplete(); !complete) return complete.error();
  Exported out;
  std::vector<std::string> gres;
  for (const GresType& type : GresTypes(node)) {
    gres.push_back(Cat("gpu:", type.name, ":", type.gpus.size()));
  }
  if (!gres.empty()) words.push_back(Cat("Gres=", Join(gres, ",")));
  const std::vector<std::string> tokens = FeatureTokens(node, out.warnings);
  if (!tokens.empty()) words.push_back(Cat(features_key, "=", Join(tokens, ",")));
  out.text = Join(words, " ") + "\n";
  return out;
}

Result<std::string> NodeNameWord(const NodeFacts& node, const ExportOptions& options) {
  const std::string_view name =
      options.node_name.empty() ? Split(node.snapshot().host.name, '.').front() : options.node_name;
  if (name.empty()) return Error{"the snapshot has no host name; give one with --node-name"};
  // NodeName=DEFAULT would give this node's GPUs to every node that follows it.
  if (Slug(name, kNodeAlphabet) != name || EqualsIgnoringCase(name, "default") ||
      EqualsIgnoringCase(name, "all")) {
    return Error{Cat(Quoted(name), " cannot name one Slurm node; give --node-name a name of ",
                     "letters, digits, '-', '_' and '.'")};
  }
  return Cat("NodeName=", name);
}

Result<std::string> FilesWord(const ViewDevice& gpu) {
  const std::vector<std::string>& files = gpu.device->device_nodes;
  if (files.empty()) {
    return Error{Cat(Mention(gpu), " has no known device file, which gres.conf needs; run this on ",
                     "the node itself once its driver is loaded")};
  }
  for (const std::string& file : files) {
    if (!file.starts_with('/') || Slug(file, {"/-_.", file.size()}) != file.substr(1)) {
      return Error{Cat(Mention(gpu), " has the device file ", Quoted(file),
                       ", which gres.conf cannot spell")};
    }
  }
  return Cat(files.size() == 1 ? "File=" : "MultipleFiles=", Join(files, ","));
}

// With no flag Slurm sets every vendor's variable, and HIP then filters twice. All of a node's
// lines must have the same flags, or slurmd does not start.
std::string FlagsWord(const NodeFacts& node) {
  std::vector<std::string> flags;
  for (const auto& [vendor, count] : node.Count(VendorName)) flags.push_back(vendor + "_gpu_env");
  return Cat("Flags=", flags.empty() ? "no_gpu_env" : Join(flags, ","));
}

}  // namespace

Result<Exported> WriteSlurmNode(const NodeFacts& node, const ExportOptions& options) {
  const Result<std::string> name = NodeNameWord(node, options);
  if (!name) return name.error();
  return DefineNode(node, {*name}, "Features");
}

Result<Exported> WriteSlurmDynamic(const NodeFacts& node, const ExportOptions& /*options*/) {
  return DefineNode(node, {}, "Feature");
}

Result<Exported> WriteSlurmGres(const NodeFacts& node, const ExportOptions& options) {
  if (const Status complete = node.RequireComplete(); !complete) return complete.error();
  const Result<std::string> name = NodeNameWord(node, options);
  if (!name) return name.error();
  Exported out;
  const std::string flags = FlagsWord(node);
  uint32_t slurm_index = 0;
  bool same_numbers = true;
  bool tiled = false;
  for (const GresType& type : GresTypes(node)) {
    for (const ViewDevice& gpu : type.gpus) {
      const Result<std::string> files = FilesWord(gpu);
      if (!files) return files.error();
      out.text += Cat(*name, " Name=gpu Type=", type.name, " ", *files, " ", flags, "\n");
      if (gpu.device->runtime_index != slurm_index++) same_numbers = false;
      if (gpu.device->tiles.size() > 1) tiled = true;
    }
  }
  if (!same_numbers) {
    out.warnings.emplace_back(
        "Slurm and the runtime may number this node's GPUs differently; set ConstrainDevices=yes "
        "in cgroup.conf, or a job may use a GPU that it was not given");
  }
  if (tiled) {
    out.warnings.emplace_back(
        "Slurm counts cards, but ZE_AFFINITY_MASK counts tiles unless jobs have "
        "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE; set it in the TaskProlog");
  }
  return out;
}

}  // namespace capsd
