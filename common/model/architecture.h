// A chip's architecture. Each vendor has a type of its own, and only NVIDIA's is ordered, so a
// comparison of numbers across vendors does not compile.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "common/model/vendor.h"

namespace capsd {

// sm_90 is 9.0 and sm_121 is 12.1.
struct NvidiaArch {
  uint32_t major = 0;
  uint32_t minor = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison.
  auto operator<=>(const NvidiaArch&) const = default;
};

// gfx90a is 9.0.10: the last two characters are hexadecimal digits.
struct AmdArch {
  uint32_t major = 0;
  uint32_t minor = 0;
  uint32_t stepping = 0;
  bool operator==(const AmdArch&) const = default;
};

// The catalog's name for the chip ("pvc"), or for an unlisted one its IP version ("xe_40_1").
struct IntelArch {
  std::string name;
  static IntelArch FromIpVersion(uint32_t major, uint32_t minor);
  bool operator==(const IntelArch&) const = default;
};

using Architecture = std::variant<NvidiaArch, AmdArch, IntelArch>;

Vendor VendorOf(const Architecture& arch);
std::string Name(const Architecture& arch);

// A name whose form gives its vendor: sm_90, gfx942 or xe_40_1, in any letter case.
std::optional<Architecture> ParseArchitecture(std::string_view name);

// A name of `vendor`'s. For Intel that is any word, since only the catalog knows those names.
std::optional<Architecture> ParseArchitecture(std::string_view name, Vendor vendor);

}  // namespace capsd
