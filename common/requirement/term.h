// The terms of a requirement once they are checked: one type for each kind of fact.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/catalog/code_targets.h"
#include "common/model/device.h"
#include "common/model/package_version.h"
#include "common/model/version.h"
#include "common/requirement/job_facts.h"

namespace capsd {

// A set of the ways in which a fact can stand to a value.
using Orders = uint8_t;
inline constexpr Orders kLess = 1;
inline constexpr Orders kEqual = 2;
inline constexpr Orders kGreater = 4;
inline constexpr Orders kAnyOrder = kLess | kEqual | kGreater;

// Holds if the fact stands in an accepted order to any of the values; or, if `excluded`, to none.
template <typename Value>
struct Comparison {
  Orders accepted = kEqual;
  bool excluded = false;
  std::vector<Value> values;  // Empty if nothing is compared.
};

struct VersionPattern {
  Version version;
  bool wildcard = false;  // "12.*".
};

struct Family {
  std::string name;
  Vendor vendor;
};

struct FeatureTerm {
  Feature feature;
};

struct FlagTerm {
  enum class Flag : uint8_t { kIntegrated, kPartition, kUsable };
  Flag flag;
};

struct VendorTerm {
  Comparison<Vendor> comparison;
};

struct ArchTerm {
  bool physical = false;
  Comparison<Architecture> comparison;  // Ordered only with NVIDIA's.
};

struct FamilyTerm {
  Comparison<Family> comparison;
};

struct SizeTerm {
  std::optional<uint64_t> Device::*member;
  Comparison<uint64_t> comparison;
};

struct CountTerm {
  std::optional<uint32_t> Device::*member;
  Comparison<uint64_t> comparison;
};

struct DriverTerm {
  Vendor vendor;
  bool is_runtime_version = false;
  Comparison<VersionPattern> comparison;
};

struct RunsTerm {
  CodeTargets targets;
};

using DeviceTerm = std::variant<FeatureTerm, FlagTerm, VendorTerm, ArchTerm, FamilyTerm, SizeTerm,
                                CountTerm, DriverTerm, RunsTerm>;

struct ConstantTerm {
  bool value;
};

struct WslTerm {};

struct LibraryTerm {
  std::string name;
  Comparison<VersionPattern> comparison;
};

using NodeTerm = std::variant<ConstantTerm, WslTerm, LibraryTerm>;

struct JobTerm {
  // Of one kind. Only a package has several: the first that is installed answers.
  std::vector<FactKey> keys;

  // At most one of these has values.
  Comparison<PackageSpecifier> versions;  // Each specifier has its own operator.
  Comparison<int64_t> numbers;
  Comparison<std::string> texts;

  std::optional<std::string> default_value;  // For a variable that is not set.
};

using Term = std::variant<DeviceTerm, NodeTerm, JobTerm>;

// A whole number as a shell or Python would read it: blanks and a sign are allowed.
std::optional<int64_t> ParseWholeNumber(std::string_view text);

}  // namespace capsd
