// A snapshot in the formats that schedulers read. Pure: the clock and the node's name are
// arguments. docs/exports.md lists every label, token and metric.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/catalog/catalog.h"
#include "common/model/snapshot.h"
#include "common/requirement/gates.h"

namespace capsd {

struct ExportFormat {
  std::string_view name;     // As in `capsctl export NAME`.
  std::string_view summary;  // One line, for --help.
};

// nfd, slurm, slurm-dynamic, slurm-gres, htcondor, ray and prometheus.
std::vector<ExportFormat> ExportFormats();

struct ExportOptions {
  // Slurm's NodeName. If empty, the snapshot's host name up to its first dot.
  std::string node_name;
  // Seconds since the Unix epoch. Only read together with `expiry_seconds`.
  uint64_t now_seconds = 0;
  // The nfd and prometheus texts say that they are stale this long after `now_seconds`. Whoever
  // sets it must write the file again well before then.
  std::optional<uint64_t> expiry_seconds;
};

struct Exported {
  std::string text;  // Whole lines.
  // What was left out and why, such as a gate that does not compile. For stderr or the log.
  std::vector<std::string> warnings;
};

// `format` is read in any letter case. `gates` is the whole set to export: the built-in ones, the
// snapshot's and the caller's. It is an error if the format is unknown, or if the format has no
// way to say "unknown" and would mislead, as a gres.conf line without its device file would.
// The nfd and prometheus formats never fail.
Result<Exported> Export(std::string_view format, std::shared_ptr<const Snapshot> snapshot,
                        const GateSet& gates, const Catalog& catalog,
                        const ExportOptions& options = {});

}  // namespace capsd
