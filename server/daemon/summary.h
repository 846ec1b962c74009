// A snapshot in a few words, for the service manager's status line and for the log.
#pragma once

#include <string>
#include <vector>

#include "common/model/snapshot.h"
#include "server/daemon/log.h"

namespace capsd {

// One line: "8 x NVIDIA H200, sm_90; hip: failed".
std::string StatusLine(const Snapshot& snapshot);

struct LogRecord {
  LogLevel level;
  std::string text;
};

// What each back end that has finished says in `after`, unless it said the same in `before`.
std::vector<LogRecord> DescribeNews(const Snapshot& before, const Snapshot& after);

}  // namespace capsd
