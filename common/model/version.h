// Dotted versions of drivers and native libraries.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace capsd {

struct Version {
  std::array<uint64_t, 6> parts = {};  // Zero past `size`.
  size_t size = 0;

  // The whole of `text` as numbers between dots: "580.65.06".
  static std::optional<Version> Parse(std::string_view text);

  // The numbers that start `text`: "6.0.2" of "6.0.2-115". Allocates nothing.
  static std::optional<Version> ParsePrefix(std::string_view text);
};

}  // namespace capsd
