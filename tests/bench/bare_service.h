// The floor for capsd's gRPC service: it answers every call with bytes that it already holds.
#pragma once

#include <map>
#include <string>

namespace capsd::bench {

// Serves `replies`, by method, until the process ends. Returns only if it cannot listen.
void ServeBare(const std::string& socket, const std::map<std::string, std::string>& replies);

}  // namespace capsd::bench
