// Merges HIP's list into the kernel's. HIP drops GPUs silently, so positions mean nothing: devices
// are matched by PCI address, and within a card by UUID or partition number.
#pragma once

#include <vector>

#include "server/probe/hip/amd_inventory.h"
#include "server/probe/hip/hip_runtime.h"

namespace capsd {

// Every GPU of either list, once. One that HIP certainly left out has `usable` false and no reason
// yet. If `overridden`, HIP's architectures are not the chips'.
std::vector<Device> JoinHip(std::vector<AmdGpu> gpus, const HipListing& hip, bool overridden);

// HIP's list alone, with each partition at its card's address.
std::vector<Device> HipDevicesAsSeen(const HipListing& hip);

}  // namespace capsd
