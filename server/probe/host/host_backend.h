// The host's own facts, and its libraries.
#pragma once

#include "server/probe/kernel/backend.h"

namespace capsd {

void ProbeHost(const BackendOptions& options, const Report& report);

}  // namespace capsd
