// Where a HIP runtime may be. ROCm's own packages do not always tell the loader about /opt/rocm.
#pragma once

#include <string>
#include <vector>

#include "common/base/environment.h"

namespace capsd {

// Sonames and paths, best first: those in `directories` if any, else the node's with the newest
// major version first. Within a version the loader's copy comes before ROCM_PATH's and
// `opt`/rocm*'s.
std::vector<std::string> HipCandidates(const std::vector<std::string>& directories,
                                       const Environment& environment,
                                       const std::string& opt = "/opt");

}  // namespace capsd
