#include "client/cli/device_table.h"

#include <algorithm>

#include "common/base/size.h"
#include "common/visibility/view.h"

namespace capsd::cli {
namespace {

// Everything that `show` prints of a group, so that no difference hides in one.
std::string Likeness(const Device& device) {
  std::string key = Join(
      std::vector{NameCell(device), ArchCell(device), device.family, SizeCell(device.memory_bytes),
                  CountCell(device.compute_units), SizeCell(device.shared_memory_bytes),
                  SizeCell(device.l2_cache_bytes), CountCell(device.warp_size), KindCell(device),
                  Cat(Name(ToTruth(device.usable))), device.detail},
      "\n");
  for (Feature feature = 0; feature < kFeatureCount; ++feature) key += Name(device.Has(feature))[0];
  return key;
}

}  // namespace

std::vector<AlikeDevices> GroupAlike(const std::vector<Device>& devices) {
  std::vector<AlikeDevices> groups;
  std::map<std::string, size_t> positions;
  for (uint32_t i = 0; i < devices.size(); ++i) {
    const auto [entry, is_new] = positions.emplace(Likeness(devices[i]), groups.size());
    if (is_new) groups.push_back({.first = &devices[i]});
    groups[entry->second].indices.push_back(i);
  }
  return groups;
}

std::string IndexLabel(const std::vector<uint32_t>& indices) {
  constexpr size_t kWidest = 20;
  std::string label = FormatIndices(indices);
  if (label.size() <= kWidest) return label;
  return Cat(label.substr(0, label.rfind(", ", kWidest / 2)), ", ... (", indices.size(), ')');
}

std::string NameCell(const Device& device) {
  return device.name.empty() ? Cat(Info(device.vendor).title, " GPU") : device.name;
}

std::string ArchCell(const Device& device) {
  const std::string name = device.arch ? Name(*device.arch) : "?";
  return device.physical_arch ? Cat(name, " (really ", Name(*device.physical_arch), ')') : name;
}

std::string SizeCell(std::optional<uint64_t> bytes) { return bytes ? FormatSize(*bytes) : "?"; }

std::string CountCell(std::optional<uint32_t> count) { return count ? Cat(*count) : "?"; }

std::string KindCell(const Device& device) {
  std::vector<std::string> words;
  if (device.integrated.value_or(false)) words.emplace_back("integrated");
  if (device.partition_info) {
    const PartitionInfo& part = *device.partition_info;
    words.push_back(part.kind == "mig" ? "MIG" : part.kind == "tile" ? "tile" : "partition");
    if (!part.profile.empty()) words.push_back(part.profile);
    if (!part.memory_mode.empty()) words.push_back(part.memory_mode);
  } else if (device.partition.value_or(false)) {
    words.emplace_back("partition");
  }
  if (!device.tiles.empty()) words.push_back(Cat(device.tiles.size(), " tiles"));
  return Join(words, " ");
}

std::string SummarizeDevices(const Snapshot& snapshot) {
  if (snapshot.devices.empty()) {
    const bool certain = NodeView(std::make_shared<const Snapshot>(snapshot)).certain();
    return certain ? "no GPU" : "no GPU listed, but there may be one";
  }
  std::vector<std::pair<std::string, size_t>> counts;
  for (const Device& device : snapshot.devices) {
    const std::string name = Describe(device);
    const auto same = std::find_if(counts.begin(), counts.end(),
                                   [&](const auto& count) { return count.first == name; });
    if (same == counts.end()) {
      counts.emplace_back(name, 1);
    } else {
      ++same->second;
    }
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(Cat(count, " x ", name));
  return Join(parts, "; ");
}

}  // namespace capsd::cli
