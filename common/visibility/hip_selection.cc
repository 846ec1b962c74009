// ROCR_VISIBLE_DEVICES, then HIP_ or CUDA_VISIBLE_DEVICES, as ROCm 6.3 reads them. Each mask
// indexes what the stage before it left.
#include <algorithm>

#include "common/base/text.h"
#include "common/visibility/gfx_override.h"
#include "common/visibility/selection.h"

namespace capsd {
namespace {

using Devices = std::vector<ViewDevice>;

// The items as std::getline gives them: none after a final comma.
std::vector<std::string_view> Items(std::string_view mask) {
  std::vector<std::string_view> items = Split(mask, ',');
  if (items.back().empty()) items.pop_back();
  return items;
}

// In any letter case, from 5 to 20 characters, and of one device only.
std::optional<size_t> FindRocrUuid(std::string_view item, const Devices& devices) {
  if (item.size() < 5 || item.size() > 20) return std::nullopt;
  std::optional<size_t> found;
  for (size_t i = 0; i < devices.size(); ++i) {
    const std::string_view uuid = devices[i].device->uuid;
    if (uuid == "GPU-XX" || !EqualsIgnoringCase(uuid.substr(0, item.size()), item)) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

std::optional<size_t> FindRocrIndex(std::string_view item, const Devices& devices) {
  const auto number = ReadLeadingNumber(item, 0);
  if (!number || !number->is_whole_text) return std::nullopt;
  const auto index = static_cast<uint32_t>(number->value);
  return index < devices.size() ? std::optional<size_t>(index) : std::nullopt;
}

Devices ApplyRocrMask(std::string_view mask, const Devices& devices) {
  std::vector<std::string_view> items = Items(mask);
  items.resize(std::min(items.size(), devices.size()));
  Devices chosen;
  std::vector<bool> taken(devices.size());
  for (std::string_view item : items) {
    item = Trim(item);
    if (item.empty()) return {};  // The parser throws, and the runtime does not start.
    const auto index =
        Lower(item[0]) == 'g' ? FindRocrUuid(item, devices) : FindRocrIndex(item, devices);
    if (!index || taken[*index]) break;
    taken[*index] = true;
    chosen.push_back(devices[*index]);
  }
  return chosen;
}

std::optional<size_t> FindHipItem(std::string_view item, const Devices& devices) {
  if (item.starts_with("GPU-")) {
    for (size_t i = 0; i < devices.size(); ++i) {
      if (devices[i].device->uuid.starts_with(item)) return i;
    }
    return std::nullopt;
  }
  const auto index = ParseUint(item);
  if (!index || *index >= devices.size() || Cat(*index) != item) return std::nullopt;
  return *index;
}

Devices ApplyHipMask(std::string_view mask, const Devices& devices) {
  if (mask.size() >= 2 && mask.starts_with('"') && mask.ends_with('"')) {
    mask = mask.substr(1, mask.size() - 2);
  }
  Devices chosen;
  std::vector<bool> taken(devices.size());
  for (const std::string_view item : Items(mask)) {
    const auto index = FindHipItem(item, devices);
    if (!index) break;
    if (!taken[*index]) chosen.push_back(devices[*index]);
    taken[*index] = true;
  }
  return chosen;
}

// A KFD node without a UUID has none; any other device's is merely not known.
bool NeedsUnknownUuid(std::string_view mask, const Devices& devices) {
  return Lower(mask).find("gpu-") != std::string::npos &&
         std::any_of(devices.begin(), devices.end(), [](const ViewDevice& entry) {
           return entry.device->uuid.empty() && !entry.device->kfd_node;
         });
}

// HIP leaves out, after the masks, a GPU whose instruction set it does not know. If it lists none,
// they stay: the answer is then about GPUs that are there and do not work.
Selection WithoutRefused(Devices devices, const JobContext& job) {
  const auto refused = [](const ViewDevice& entry) { return entry.device->usable == false; };
  const auto count = static_cast<size_t>(std::count_if(devices.begin(), devices.end(), refused));
  if (count == 0 || count == devices.size()) return Selection::Exactly(std::move(devices));
  if (job.same_runtime) {
    std::erase_if(devices, refused);
    return Selection::Exactly(std::move(devices));
  }
  const auto known =
      static_cast<size_t>(std::find_if(devices.begin(), devices.end(), refused) - devices.begin());
  const size_t rest = devices.size() - known;
  return {.devices = std::move(devices),
          .known = known,
          .least_extra = rest - count,
          .most_extra = rest,
          .job_runtime_may_differ = true,
          .note = "the node's HIP leaves out a GPU that a newer one in the job may list"};
}

Selection ApplyMasks(Devices devices, const JobContext& job) {
  const Environment& environment = job.environment;
  const std::string_view hip_name =
      environment.Get("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  std::string applied;
  for (const std::string_view name : {std::string_view("ROCR_VISIBLE_DEVICES"), hip_name}) {
    const auto mask = environment.Get(name);
    if (!mask) continue;
    applied += Cat(applied.empty() ? "" : " and then ", Assignment(name, *mask));
    if (NeedsUnknownUuid(*mask, devices)) {
      return Selection::SomeOf(std::move(devices), 0, Items(*mask).size(),
                               applied + " names GPUs by UUID, and not all are known");
    }
    devices = name == hip_name ? ApplyHipMask(*mask, devices) : ApplyRocrMask(*mask, devices);
    if (devices.empty()) return Selection::None(applied + " hides every AMD GPU");
  }
  return WithoutRefused(std::move(devices), job);
}

}  // namespace

Selection SelectHip(Devices devices, const Snapshot& node, const JobContext& job,
                    const Catalog* catalog) {
  // A card whose KFD node could not be read has a place in the order, but nobody knows which.
  const bool has_unplaced =
      !job.same_runtime && std::any_of(devices.begin(), devices.end(), [](const ViewDevice& entry) {
        const Device& device = *entry.device;
        return !device.runtime_index && device.usable != false && !device.device_nodes.empty();
      });
  const bool in_doubt = has_unplaced && devices.size() > 1;
  if (!in_doubt) KeepListedInRuntimeOrder(devices);
  auto derived = ApplyGfxOverrides(devices, node, job, catalog);
  if (!derived) return Selection::None(derived.error().message);
  Selection selection = in_doubt ? Selection::SomeOf(devices, 0, devices.size(),
                                                     "the order of the AMD GPUs could not be read")
                                 : ApplyMasks(std::move(devices), job);
  selection.job_runtime_may_differ |= in_doubt;
  selection.derived = *std::move(derived);
  return selection;
}

}  // namespace capsd
