// A snapshot to and from JSON: the proto3 JSON form of capsd.v1.Snapshot.
#pragma once

#include <string>

#include "common/base/result.h"
#include "common/codec/json_writer.h"
#include "common/model/snapshot.h"

namespace capsd {

// Ignores keys that it does not know. Truncated, foreign, oversized or mistyped input is an error
// that says where; the caller adds the file's name.
Result<Snapshot> ParseSnapshot(std::string text);

std::string ToJson(const Snapshot& snapshot, JsonStyle style);

// Writes a record's keys and values into an object that the caller has begun and will end.
void WriteMembers(JsonWriter& out, const Device& device);
void WriteMembers(JsonWriter& out, const Gate& gate);

}  // namespace capsd
