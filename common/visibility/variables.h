// The environment variables that change which devices a runtime shows, or what it calls them.
#pragma once

#include <string_view>

#include "common/base/environment.h"

namespace capsd {

// HSA_OVERRIDE_GFX_VERSION with its forms for one node, and HSA_XNACK.
inline bool IsOverrideVariable(std::string_view name) {
  return name.starts_with("HSA_OVERRIDE_GFX_VERSION") || name == "HSA_XNACK";
}

// The masks, the orders and the overrides.
inline bool IsVisibilityVariable(std::string_view name) {
  return IsOverrideVariable(name) || name == "CUDA_VISIBLE_DEVICES" ||
         name == "CUDA_DEVICE_ORDER" || name == "ROCR_VISIBLE_DEVICES" ||
         name == "HIP_VISIBLE_DEVICES" || name == "GPU_DEVICE_ORDINAL" ||
         name == "ZE_AFFINITY_MASK" || name == "ZE_FLAT_DEVICE_HIERARCHY" ||
         name == "ZE_ENABLE_PCI_ID_DEVICE_ORDER";
}

// The environment for a probe, which must see the whole node. A probe for one job keeps the
// overrides, since they decide whether that job's runtime accepts a chip.
inline Environment WithoutVisibilityVariables(const Environment& environment, bool keep_overrides) {
  Environment kept = environment;
  for (const auto& [name, value] : environment.Variables()) {
    if (IsVisibilityVariable(name) && !(keep_overrides && IsOverrideVariable(name))) {
      kept.Unset(name);
    }
  }
  return kept;
}

}  // namespace capsd
