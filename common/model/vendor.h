// GPU vendors, and the runtime through which each one's GPUs are used.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/text.h"

namespace capsd {

// kOther stands for a vendor that a newer daemon knows and this reader does not.
enum class Vendor : uint8_t { kNvidia, kAmd, kIntel, kOther };

struct VendorInfo {
  Vendor vendor;
  std::string_view name;     // In snapshots and requirements.
  std::string_view title;    // In sentences.
  std::string_view runtime;  // Also the name of its back end.
};

// In the order in which a job's runtime is chosen.
inline constexpr VendorInfo kVendors[] = {
    {Vendor::kNvidia, "nvidia", "NVIDIA", "cuda"},
    {Vendor::kAmd, "amd", "AMD", "hip"},
    {Vendor::kIntel, "intel", "Intel", "level_zero"},
};
inline constexpr VendorInfo kOtherVendor = {Vendor::kOther, "other", "unlisted vendor", "other"};

constexpr const VendorInfo& Info(Vendor vendor) {
  return vendor == Vendor::kOther ? kOtherVendor : kVendors[static_cast<size_t>(vendor)];
}
constexpr std::string_view Name(Vendor vendor) { return Info(vendor).name; }

inline std::optional<Vendor> ParseVendor(std::string_view name) {
  for (const VendorInfo& info : kVendors) {
    if (EqualsIgnoringCase(name, info.name)) return info.vendor;
  }
  return std::nullopt;
}

inline std::optional<Vendor> VendorOfRuntime(std::string_view runtime) {
  for (const VendorInfo& info : kVendors) {
    if (EqualsIgnoringCase(runtime, info.runtime)) return info.vendor;
  }
  return std::nullopt;
}

}  // namespace capsd
