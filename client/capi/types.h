// The model's types to and from those of capsd.h, for libcapsd and libcapsd_grpc.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "capsd/capsd.h"
#include "client/local/source.h"
#include "common/requirement/evaluate.h"

namespace capsd::capi {

// An unknown fact that points into `key`.
capsd_fact ToPublic(const FactKey& key);
Result<JobFact> FromPublic(const capsd_fact& fact);

// Points into both arguments. `arch` is the name of the device's, or empty.
capsd_device ToPublic(const Device& device, const std::string& arch);

// Nothing for a bad pair, which FailOnScope reports.
std::optional<Scope> ToScope(capsd_scope scope, uint32_t number);
std::nullptr_t FailOnScope(capsd_error** error);

// An option's "on" or "off".
Result<bool> ParseSwitch(std::string_view name, std::string_view value);

// For capsd_free to release.
capsd_answer* NewAnswer(Answer answer, std::string source, SourceKind kind);

}  // namespace capsd::capi
