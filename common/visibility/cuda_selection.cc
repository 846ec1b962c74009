// CUDA_DEVICE_ORDER and CUDA_VISIBLE_DEVICES, as NVIDIA's driver reads them.
#include <algorithm>

#include "common/base/text.h"
#include "common/model/version.h"
#include "common/visibility/selection.h"

namespace capsd {
namespace {

constexpr std::string_view kMask = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view kOrder = "CUDA_DEVICE_ORDER";
constexpr uint64_t kFirstDriverWithSeveralInstances = 570;
constexpr size_t kUuidDigits = 32;

using Devices = std::vector<ViewDevice>;

bool IsMig(const ViewDevice& entry) { return entry.device->partition == true; }

bool IsUuidItem(std::string_view item) {
  return item.starts_with("GPU-") || item.starts_with("MIG-");
}

// The driver refuses to start when a mask names one device twice.
Selection Repeats(std::string_view mask) {
  return Selection::None(Assignment(kMask, mask) + " names a device twice, so CUDA will not start");
}

Selection HidesAll(std::string_view mask) {
  return Selection::None(Assignment(kMask, mask) + " hides every GPU");
}

// The digits after "GPU-" or "MIG-". The driver reads no more than a whole UUID has.
std::string UuidDigits(std::string_view text) {
  std::string digits;
  for (const char c : text.substr(std::min<size_t>(text.size(), 4))) {
    if (digits.size() == kUuidDigits) break;
    if (c != '-') digits += Lower(c);
  }
  return digits;
}

// The devices that one UUID item may stand for: one, or the instances of one card in MIG mode.
Devices Named(std::string_view item, const Devices& devices) {
  const auto parts = Split(item, '/');  // The old form is MIG-GPU-<uuid>/<gi>/<ci>.
  const bool is_old_form = item.starts_with("MIG-GPU-") && parts.size() == 3;
  const std::string digits = UuidDigits(is_old_form ? parts[0].substr(4) : item);
  if (item.size() == 4) return {};
  Devices named;
  std::string_view named_uuid;
  for (const ViewDevice& entry : devices) {
    const std::optional<PartitionInfo>& mig = entry.device->partition_info;
    if (is_old_form && !(mig && mig->gpu_instance == ParseUint(parts[1]) &&
                         mig->compute_instance == ParseUint(parts[2]))) {
      continue;
    }
    const bool by_card = mig && (is_old_form || item.starts_with("GPU-"));
    const std::string& uuid = by_card ? mig->parent_uuid : entry.device->uuid;
    if (!UuidDigits(uuid).starts_with(digits)) continue;
    if (!named.empty() && uuid != named_uuid) return {};  // The prefix is not unique.
    named.push_back(entry);
    named_uuid = uuid;
  }
  return named;
}

// Before R570 a process gets one MIG instance and nothing else; since then, one in each GPU
// instance.
bool CanShowTogether(const Devices& devices, const Snapshot& node) {
  if (devices.size() == 1 || std::none_of(devices.begin(), devices.end(), IsMig)) return true;
  const Backend* backend = node.BackendOf(Vendor::kNvidia);
  const auto driver = Version::ParsePrefix(backend != nullptr ? backend->driver_version : "");
  if (!driver || driver->parts[0] < kFirstDriverWithSeveralInstances) return false;
  std::vector<std::string> instances;
  for (const ViewDevice& entry : devices) {
    if (const auto& mig = entry.device->partition_info) {
      instances.push_back(Cat(mig->parent_uuid, '/', mig->gpu_instance.value_or(0)));
    }
  }
  std::sort(instances.begin(), instances.end());
  return std::adjacent_find(instances.begin(), instances.end()) == instances.end();
}

Selection ByUuid(std::string_view mask, const Devices& devices, const Snapshot& node) {
  if (std::any_of(devices.begin(), devices.end(),
                  [](const ViewDevice& entry) { return entry.device->uuid.empty(); })) {
    return Selection::SomeOf(
        devices, 0, Split(mask, ',').size(),
        Assignment(kMask, mask) + " names GPUs by UUID, and not all are known");
  }
  Devices chosen;
  std::vector<bool> taken(node.devices.size());
  size_t items = 0;
  for (const std::string_view item : Split(mask, ',')) {
    const Devices named = IsUuidItem(item) ? Named(item, devices) : Devices();
    if (named.empty()) break;
    for (const ViewDevice& entry : named) {
      if (taken[entry.node_index]) return Repeats(mask);
      taken[entry.node_index] = true;
      chosen.push_back(entry);
    }
    ++items;
  }
  if (chosen.empty()) return HidesAll(mask);
  if (chosen.size() == items && CanShowTogether(chosen, node)) return Selection::Exactly(chosen);
  return Selection::SomeOf(
      chosen, 1, chosen.size(),
      "CUDA chooses among the MIG instances that " + Assignment(kMask, mask) + " allows");
}

// The indices before the first that is not below `count`. Nothing if one of them is repeated.
std::optional<std::vector<uint32_t>> ReadIndices(std::string_view mask, size_t count) {
  std::vector<uint32_t> indices;
  std::vector<bool> taken(count);
  for (const std::string_view item : Split(mask, ',')) {
    const auto number = ReadLeadingNumber(item, 10);
    if (!number) break;
    const auto index = static_cast<uint32_t>(number->value);  // The driver keeps 32 bits.
    if (index >= count) break;
    if (taken[index]) return std::nullopt;
    taken[index] = true;
    indices.push_back(index);
  }
  return indices;
}

// `order` is what CUDA lists with no mask.
Selection ByIndex(std::string_view mask, const Selection& order) {
  const size_t least = order.known + order.least_extra;
  const auto fewest = ReadIndices(mask, least);
  const auto most = ReadIndices(mask, order.known + order.most_extra);
  if (!fewest) return Repeats(mask);
  if (most && most->empty()) return HidesAll(mask);
  if (order.known < order.devices.size()) {
    return Selection::SomeOf(order.devices, most ? fewest->size() : 0,
                             most ? most->size() : order.devices.size(), order.note);
  }
  Devices chosen;
  for (const uint32_t index : *fewest) chosen.push_back(order.devices[index]);
  return Selection::Exactly(std::move(chosen));
}

bool AreOneModel(const Devices& devices) {
  const Device& first = *devices[0].device;
  return std::all_of(devices.begin(), devices.end(), [&](const ViewDevice& entry) {
    const Device& other = *entry.device;
    return other.name == first.name && other.arch == first.arch &&
           other.pci_device_id == first.pci_device_id;
  });
}

// Takes out of `devices` those that CUDA is known not to list.
Selection UnmaskedOrder(Devices& devices, const JobContext& job) {
  const bool by_pci = job.environment.Get(kOrder) == "PCI_BUS_ID";
  const auto listed = static_cast<size_t>(std::count_if(
      devices.begin(), devices.end(), [](auto& entry) { return entry.device->runtime_index; }));
  const bool has_mig = std::any_of(devices.begin(), devices.end(), IsMig);
  if (listed > 0 || has_mig) {
    // A GPU that the daemon's CUDA never saw, rather than refused, may be there for the job's.
    std::erase_if(devices, [&](const ViewDevice& entry) {
      return !entry.device->runtime_index && !IsMig(entry) &&
             (entry.device->usable == false ||
              (!has_mig && (job.same_runtime || entry.device->device_nodes.empty())));
    });
  }
  if (has_mig) {
    return Selection::SomeOf(devices, 1, devices.size(),
                             "which MIG instances CUDA shows cannot be known unless "
                             "CUDA_VISIBLE_DEVICES names them by UUID");
  }
  if (listed > 0 && listed < devices.size()) {
    Selection some =
        Selection::SomeOf(devices, listed, devices.size(),
                          "the job can reach a GPU that the probe's CUDA did not list");
    some.job_runtime_may_differ = true;
    return some;
  }
  Devices ordered = devices;
  if (!KeepListedInRuntimeOrder(ordered) && !by_pci && !AreOneModel(ordered)) {
    return Selection::SomeOf(ordered, ordered.size(), ordered.size(),
                             "CUDA could not be asked for its order of these GPUs; "
                             "CUDA_DEVICE_ORDER=PCI_BUS_ID would fix one");
  }
  if (by_pci || listed == 0) SortByPciAddress(ordered);
  return Selection::Exactly(std::move(ordered));
}

}  // namespace

Selection SelectCuda(Devices devices, const Snapshot& node, const JobContext& job) {
  const std::string_view rule = job.environment.Get(kOrder).value_or("FASTEST_FIRST");
  if (rule != "FASTEST_FIRST" && rule != "PCI_BUS_ID") {
    return Selection::None(Assignment(kOrder, rule) +
                           " is neither FASTEST_FIRST nor PCI_BUS_ID, so CUDA will not start");
  }
  Selection order = UnmaskedOrder(devices, job);
  const auto mask = job.environment.Get(kMask);
  if (!mask) return order;
  // The first item decides the kind of the list, and an item of the other kind ends it.
  if (IsUuidItem(*mask)) return ByUuid(*mask, devices, node);
  Selection chosen = ByIndex(*mask, order);
  chosen.job_runtime_may_differ = order.job_runtime_may_differ;
  return chosen;
}

}  // namespace capsd
