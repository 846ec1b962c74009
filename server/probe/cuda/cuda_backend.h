// NVIDIA's GPUs, from sysfs, NVML and the CUDA driver. Each gives what it can without the others.
#pragma once

#include "server/probe/kernel/backend.h"

namespace capsd {

void ProbeCuda(const BackendOptions& options, const Report& report);

}  // namespace capsd
