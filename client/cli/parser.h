// A command's words to its Arguments, and its --help. The one file that knows CLI11.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"

namespace capsd::cli {

// `words` are those after the command's name.
Result<Arguments> ParseArguments(const Command& command, const std::vector<std::string>& words);

std::string Help(const Command& command);

}  // namespace capsd::cli
