// capsd's command line.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "server/inventory/probe_run.h"

namespace capsd {

struct Options {
  std::optional<std::string> runtime_directory;
  std::optional<std::string> config_file;
  bool check_config = false;
  std::optional<Duration> probe_timeout;
  std::optional<std::string> root;
  std::optional<std::string> replay_file;
};

// The options, or the exit status once the help, the version or a usage error has been printed.
std::variant<Options, int> ParseOptions(int argc, const char* const* argv);

}  // namespace capsd
