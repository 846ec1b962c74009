// A gRPC channel to one daemon, and its failures in a user's words.
#pragma once

#include <grpcpp/channel.h>

#include <chrono>
#include <memory>
#include <string>

#include "client/grpc/remote.h"

namespace capsd {

// The query socket in the first runtime directory with a daemon, as an address.
Result<std::string> FindDaemon(const Environment& environment);

struct Channel {
  std::string address;
  std::string socket_path;  // Empty over TCP.
  std::shared_ptr<grpc::Channel> grpc;

  // Does not connect yet.
  static Result<Channel> Open(std::string address, TlsFiles tls, const Environment& environment);

  // With the system_error that remote.h lists.
  Error Explain(const grpc::Status& status, std::chrono::milliseconds timeout) const;
};

}  // namespace capsd
