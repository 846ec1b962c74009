// Which machine, boot and kernel drivers this is. Nothing here waits on a GPU.
#pragma once

#include <map>
#include <string>

#include "common/model/snapshot.h"
#include "common/os/root.h"

namespace capsd {

Host ReadHost(const Root& root);

// Empty if it cannot be read.
std::string ReadBootId(const Root& root);

// Each loaded GPU kernel module's version, or "loaded" for one that states none.
std::map<std::string, std::string> ReadDriverVersions(const Root& root);

// Milliseconds since 1970.
uint64_t UnixTimeMs();

}  // namespace capsd
