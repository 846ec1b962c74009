// Intel's GPUs as the PCI bus shows them, and their merge with Level Zero's list.
#pragma once

#include <vector>

#include "common/model/device.h"
#include "server/probe/kernel/pci.h"

namespace capsd {

// sysfs does not name the architecture, so it stays unknown.
std::vector<Device> DescribeIntelCards(const PciListing& pci);

// Every GPU of either list, once, matched by PCI address and never by position. A card that Level
// Zero certainly left out has `usable` false, and no reason unless the kernel gave one.
std::vector<Device> JoinLevelZero(std::vector<Device> cards, std::vector<Device> listed);

}  // namespace capsd
