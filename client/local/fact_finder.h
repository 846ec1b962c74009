// Looks up job facts in this process's environment and in its Python interpreter.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/environment.h"
#include "common/requirement/job_facts.h"

namespace capsd {

// Variables come from `environment`. Packages and symbols come from a child of `python` (a path,
// or a name on PATH) with a deadline; they are unknown if that fails, and left out of the result
// if there is no `python`.
std::vector<JobFact> FindJobFacts(const std::vector<FactKey>& keys, const Environment& environment,
                                  const std::optional<std::string>& python);

}  // namespace capsd
