// AMD's GPUs: the KFD topology says what is present, and HIP, if there is one, what is usable.
#pragma once

#include "server/probe/kernel/backend.h"

namespace capsd {

void ProbeHip(const BackendOptions& options, const Report& report);

}  // namespace capsd
