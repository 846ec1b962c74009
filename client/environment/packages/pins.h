// What a distribution requires of others.
#pragma once

#include <string>
#include <vector>

#include "client/environment/packages/distribution.h"

namespace capsd {

// A line of Requires-Dist that is for no extra.
struct Pin {
  std::string name;        // Normalised.
  std::string specifiers;  // ">=2.1,<3"; empty for any version.
  bool certain = true;     // Its marker, if it has one, is known to hold on Linux.
};

std::vector<Pin> ReadPins(const Distribution& distribution);

// Whether a version is below the least that a pin allows, and not merely another.
bool IsBelow(const std::string& version, const Pin& pin);

struct UnmetPin {
  Pin pin;
  std::string installed;  // The version that is too old; empty if there is none.
  std::string doubt;      // If set, why the pin could not be judged. It may then be met.
  std::string lost;       // If set, its metadata is there, but this file of its module is gone.
};

// Follows only the pins whose names match, from `distribution` and then from what they lead to.
std::vector<UnmetPin> FindUnmetPins(const SoftwareEnvironment& software, const PythonPath& path,
                                    const Distribution& distribution,
                                    const std::vector<std::string>& names);

}  // namespace capsd
