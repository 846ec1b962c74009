// Holds gRPC to the lease that readers of snapshot.json apply for themselves. The daemon's loop can
// be blocked, as by a hung mount, while gRPC's threads go on answering.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "server/rpc/server.h"

namespace capsd {

// Stands in for a snapshot that is no longer known to be true: every back end has `state`.
Snapshot WithoutFacts(const Snapshot& snapshot, BackendState state, const std::string& detail);

// Once the lease of what it last published has run out, its thread serves that state without the
// facts, under the next generation.
class Lease {
 public:
  // `server` is serving `state`, and must outlive this.
  Lease(RpcServer& server, ServedState state);
  ~Lease();

  // As RpcServer::Publish. It starts a new lease.
  Status Publish(ServedState state);

  // False if the facts have been withdrawn. Only Publish brings them back.
  bool Renew();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point NewEnd() const;
  void Keep();

  RpcServer& server_;
  std::mutex mutex_;
  std::condition_variable changed_;
  ServedState state_;
  Clock::time_point end_;
  bool lapsed_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace capsd
