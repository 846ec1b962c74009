// Listening sockets, which do not block, and the descriptors that their clients may take.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "common/base/result.h"
#include "common/os/unique_fd.h"

namespace capsd {

// Replaces whatever is at `path`. Nobody can connect before it has its mode.
Result<UniqueFd> ListenOnPath(const std::string& path, mode_t mode);

// `address` is HOST:PORT, with an IPv6 host in brackets.
Result<UniqueFd> ListenOnTcp(const std::string& address);

// Whether ListenOnTcp would understand `address`.
Status CheckTcpAddress(const std::string& address);

uint16_t BoundPort(int socket);

// Raises the soft limit on descriptors as far as is useful, and tells how many connections each of
// `listeners` may have without leaving the rest of the daemon short.
size_t ConnectionsPerListener(size_t listeners);

}  // namespace capsd
