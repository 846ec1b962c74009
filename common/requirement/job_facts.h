// What only the asking process knows: its variables, packages and importable symbols.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "common/base/truth.h"
#include "common/model/package_version.h"

namespace capsd {

struct FactKey {
  enum class Kind : uint8_t { kEnv, kPackage, kSymbol };
  Kind kind = Kind::kEnv;
  std::string name;    // The variable, distribution or module.
  std::string symbol;  // The name inside a module; empty for the module itself.
  bool operator==(const FactKey&) const = default;
};

struct JobFact {
  FactKey key;
  Truth present = Truth::kUnknown;  // Unknown: the job looked and could not tell.
  std::string value;                // A variable's value or a distribution's version.
  std::string detail;               // Why it is absent or unknown.
};

// A distribution's name as packaging tools compare it: lower case, with "-" for runs of "-_.".
std::string NormalizePackageName(std::string_view name);

// Facts are only ever added. There is no lock, so a set is safe to use from many threads, and in
// the child of a fork whatever the other threads were doing.
class JobFacts {
 public:
  struct Known {
    JobFact fact;
    std::optional<PackageVersion> version;  // Of a package, if it is well formed.
  };

  JobFacts() = default;
  JobFacts(const JobFacts&) = delete;
  JobFacts& operator=(const JobFacts&) = delete;
  ~JobFacts();

  // A later fact hides an earlier one with the same key.
  void Add(JobFact fact);

  // Null if nobody supplied it. Allocates nothing.
  const Known* Find(const FactKey& key) const;

 private:
  struct Node;
  static constexpr size_t kBuckets = 64;
  std::atomic<Node*> buckets_[kBuckets] = {};
};

}  // namespace capsd
