// Answers a Check: its request goes to the one evaluator as data.
#pragma once

#include <string>

#include "common/base/result.h"
#include "server/rpc/server.h"

namespace capsd {

// From a serialised CheckRequest to a serialised CheckResponse. An error's system_error is EINVAL
// for a bad request, EAGAIN for one past a limit, and ESTALE for one about an older snapshot.
Result<std::string> AnswerCheck(const std::string& request, const ServedState& state);

}  // namespace capsd
