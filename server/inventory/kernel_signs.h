// Signs of each vendor's kernel driver, cards, partitions and device files. It opens no device
// file, and reads nothing that a GPU driver answers under its own locks.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "common/model/snapshot.h"
#include "server/inventory/signs.h"

namespace capsd {

using VendorSigns = std::array<Signs, std::size(kVendors)>;  // In the order of kVendors.

class KernelSigns {
 public:
  explicit KernelSigns(Root root) : reader_(std::move(root)) {}

  // `host` is what ReadHost has just returned. An error means that nothing could be told.
  Result<VendorSigns> Read(const Host& host);

 private:
  void AddCards(VendorSigns& signs);
  void AddRenderNodes(VendorSigns& signs);
  void AddNvidia(Signs& signs);
  void AddMigInstances(Signs& signs);
  void AddAmd(Signs& signs);

  SignReader reader_;
  // The vendor of each PCI function that may be a GPU, and none for the others. A server has
  // hundreds, so each is read once.
  std::map<std::string, std::optional<Vendor>> functions_;
};

}  // namespace capsd
