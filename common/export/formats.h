// The writer of each format. export.cc lists them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "common/base/result.h"
#include "common/export/export.h"
#include "common/export/node_facts.h"

namespace capsd {

// When the text goes stale, in seconds since the Unix epoch.
inline std::optional<uint64_t> ExpiryTime(const ExportOptions& options) {
  if (!options.expiry_seconds) return std::nullopt;
  return options.now_seconds + std::min(*options.expiry_seconds, UINT64_MAX - options.now_seconds);
}

Result<Exported> WriteNfd(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WriteSlurmNode(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WriteSlurmDynamic(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WriteSlurmGres(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WriteHtcondor(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WriteRay(const NodeFacts& node, const ExportOptions& options);
Result<Exported> WritePrometheus(const NodeFacts& node, const ExportOptions& options);

}  // namespace capsd
