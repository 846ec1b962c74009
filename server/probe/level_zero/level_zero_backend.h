// Intel's GPUs: the PCI bus says what is present, and Level Zero, if there is one, the rest.
#pragma once

#include "server/probe/kernel/backend.h"

namespace capsd {

void ProbeLevelZero(const BackendOptions& options, const Report& report);

}  // namespace capsd
