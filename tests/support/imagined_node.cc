#include "tests/support/imagined_node.h"

#include "common/base/text.h"
#include "common/catalog/catalog.h"

namespace capsd {

Snapshot ImagineNode(std::string_view chips) {
  static const Catalog catalog = Catalog::BuiltIn();
  Snapshot node{.library_scan = Backend{.name = "libraries", .state = BackendState::kOk}};
  node.host.wsl = false;
  for (const VendorInfo& info : kVendors) {
    node.backends.push_back(
        {.name = std::string(info.runtime), .state = BackendState::kAbsent, .kernel_listed = true});
  }
  uint32_t listed[std::size(kVendors)] = {};
  for (const std::string_view chip : Words(chips)) {
    const size_t number = node.devices.size();
    Device& device = node.devices.emplace_back(*catalog.Imagine(chip));
    device.uuid = "GPU-" + std::string(8, Hex(number, 1).back());
    device.pci_address = Cat("0000:", Hex(number, 2), ":00.0");
    device.device_nodes = {Cat("/dev/gpu", number)};
    device.memory_bytes = uint64_t{80} << 30;
    device.usable = true;
    device.integrated = false;
    device.partition = false;
    const auto vendor = static_cast<size_t>(device.vendor);
    device.runtime_index = listed[vendor]++;
    node.backends[vendor].state = BackendState::kOk;
    node.backends[vendor].runtime_found = true;
  }
  return node;
}

}  // namespace capsd
