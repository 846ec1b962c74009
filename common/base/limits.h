// The most that capsd accepts of each kind of input. docs/security.md lists them for users.
#pragma once

#include <cstddef>

namespace capsd {

inline constexpr size_t kMaxRequirementBytes = 16 << 10;
inline constexpr size_t kMaxRequirementDepth = 64;      // Parentheses, `not` and gates together.
inline constexpr size_t kMaxRequirementTerms = 8192;    // Terms and operators, gates expanded.
inline constexpr size_t kMaxExpandedBytes = 256 << 10;  // Text, gates expanded.
inline constexpr size_t kMaxEntryFileBytes = 1 << 20;   // A gates, catalog or config file.
inline constexpr size_t kMaxSnapshotBytes = 8 << 20;
inline constexpr size_t kMaxDevices = 1024;

}  // namespace capsd
