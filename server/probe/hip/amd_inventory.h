// AMD's GPUs as the kernel shows them: the KFD's nodes, and the PCI cards that have no node.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/model/device.h"
#include "common/os/root.h"
#include "server/probe/hip/amd_chips.h"

namespace capsd {

struct AmdGpu {
  Device device;
  // The low bits of its KFD location: a PCI function or a partition's number.
  std::optional<uint32_t> function;
  ApuPools pools;
};

struct AmdInventory {
  std::vector<AmdGpu> gpus;      // The KFD's in its order, then the other cards.
  bool complete = false;         // No GPU that this process could use is missing.
  size_t hidden = 0;             // Nodes that this process's device cgroup denies.
  std::optional<Error> problem;  // The topology is there but could not be read whole.
};

AmdInventory ReadAmdInventory(const Root& root);

}  // namespace capsd
