// Gates: named requirements, in layers of which the later wins.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/model/snapshot.h"

namespace capsd {

// One file's gates. Finds bad syntax and duplicates; CheckGates looks at the requirements.
Result<std::vector<Gate>> ParseGates(std::string_view text, std::string_view origin);

// A file's gates.
Result<std::vector<Gate>> LoadGatesFile(const std::string& path);

// The gates of each *.gates file in `directory`, in name order. It need not exist.
Result<std::vector<Gate>> LoadGatesDirectory(const std::string& directory);

class GateSet {
 public:
  // Parses the embedded files on each call, so keep the result.
  static GateSet BuiltIn();

  // Each replaces any earlier gate of its name.
  void Add(const std::vector<Gate>& gates);

  // In any letter case; null if there is none.
  const Gate* Find(std::string_view name) const;

  // Sorted by name.
  const std::vector<Gate>& all() const { return gates_; }

 private:
  std::vector<Gate> gates_;
};

}  // namespace capsd
