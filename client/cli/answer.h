// An answer in JSON, and in one line of a table.
#pragma once

#include <string>

#include "common/codec/json_writer.h"
#include "common/requirement/answer.h"

namespace capsd::cli {

// The members "verdict", "reason", "summary" and "groups" of an object.
void WriteAnswer(JsonWriter& out, const Answer& answer);

// The innermost terms that agree with the verdict, and so explain it: "tma: not on sm_80".
std::string DecidingTerms(const GroupAnswer& group);

// The same for a whole answer, with the devices that it is about.
std::string DecidingGroups(const Answer& answer);

}  // namespace capsd::cli
