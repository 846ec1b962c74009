// Versions of Python distributions (PEP 440), and specifiers that match as `packaging`'s do with
// pre-releases allowed.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/result.h"

namespace capsd {

class PackageVersion {
 public:
  static std::optional<PackageVersion> Parse(std::string_view text);
};

class PackageSpecifier {
 public:
  // `op` is one of == != < <= > >= ~=. The version may end in ".*" after == and !=.
  static Result<PackageSpecifier> Parse(std::string_view op, std::string_view version);

  // Allocates nothing.
  bool Matches(const PackageVersion& version) const;
};

}  // namespace capsd
