// Where the dynamic loader looks for a shared library, worked out without loading one.
#pragma once

#include <string>
#include <vector>

#include "common/base/environment.h"
#include "common/os/root.h"

namespace capsd {

// In the loader's order: LD_LIBRARY_PATH, /etc/ld.so.conf with its includes, then the built-in
// directories. Each is absolute as the node below `root` sees it, is listed once and need not
// exist. Relative entries are left out: they mean another place in every process.
std::vector<std::string> LibraryDirectories(const Root& root, const Environment& environment);

}  // namespace capsd
