// The process that a question is about, as far as looking up its facts needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/environment.h"
#include "common/base/last_value.h"
#include "common/cache/cache.h"
#include "common/os/child.h"

namespace capsd {

struct InstalledDistribution;
struct Process;

struct Python {
  std::string program;             // A path, or a name on PATH.
  std::vector<std::string> flags;  // Such as "-S".
  std::vector<std::string> path;   // Its sys.path, if a running interpreter gave that.
};

using WatchFile = std::function<void(const std::string& path)>;

struct Job {
  Environment environment;
  std::optional<Python> python;
  Interrupted interrupted;
  Cache cache{environment, interrupted};
  // ThisProcess, if the job is the asking process. Empty if it is one that would be started with
  // `environment`, as for capsctl. See job_process.h.
  std::function<Process()> running;
  // If set, it is told of the files and directories whose change would end a fact.
  WatchFile watch_file;
  // A gate asks several things of one distribution. See common/packages/distribution.h.
  LastValue<InstalledDistribution> last_distribution;
};

}  // namespace capsd
