// The snapshot's devices, made from joined cards. Where sources overlap CUDA's figure wins,
// since that is the one which a job will see.
#pragma once

#include <vector>

#include "server/probe/cuda/cards.h"

namespace capsd {

// One for each whole card and each MIG instance.
std::vector<Device> NvidiaDevices(const Root& root, const NvidiaSources& sources,
                                  const NvidiaCards& joined);

}  // namespace capsd
