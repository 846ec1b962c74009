// Kleene's three-valued logic.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace capsd {

// Ordered so that `and` is the minimum and `or` the maximum.
enum class Truth : uint8_t { kNo, kUnknown, kYes };

constexpr Truth And(Truth a, Truth b) { return a < b ? a : b; }
constexpr Truth Or(Truth a, Truth b) { return a < b ? b : a; }
constexpr Truth Not(Truth a) { return static_cast<Truth>(2 - static_cast<int>(a)); }

// What holds when either `a` or `b` may be the right one.
constexpr Truth Agreed(Truth a, Truth b) { return a == b ? a : Truth::kUnknown; }

constexpr Truth ToTruth(std::optional<bool> value) {
  if (!value) return Truth::kUnknown;
  return *value ? Truth::kYes : Truth::kNo;
}

constexpr std::string_view Name(Truth truth) {
  if (truth == Truth::kUnknown) return "unknown";
  return truth == Truth::kYes ? "yes" : "no";
}

}  // namespace capsd
