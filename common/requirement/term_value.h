// What one term comes to. Each allocates nothing unless `reason` is given, and then fills it in.
#pragma once

#include <string>

#include "common/model/snapshot.h"
#include "common/requirement/term.h"

namespace capsd {

Truth ValueOf(const DeviceTerm& term, const Device& device, const Snapshot& node,
              std::string* reason);
Truth ValueOf(const NodeTerm& term, const Snapshot& node, std::string* reason);
Truth ValueOf(const JobTerm& term, const JobFacts& facts, std::string* reason);

// Whether the term is unknown only because nobody has supplied a fact.
bool AwaitsFact(const JobTerm& term, const JobFacts& facts);

// Sets `*reason` to `make()` if a reason is wanted, and returns `truth`.
template <typename Make>
Truth Because(Truth truth, std::string* reason, const Make& make) {
  if (reason != nullptr) *reason = make();
  return truth;
}

}  // namespace capsd
