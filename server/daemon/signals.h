// The signals that the daemon handles, as a descriptor to poll.
#pragma once

#include "common/base/result.h"
#include "common/os/unique_fd.h"

namespace capsd {

class Signals {
 public:
  struct Received {
    bool stop = false;    // SIGTERM or SIGINT.
    bool reload = false;  // SIGHUP.
  };

  // Call it before any thread or child is started. SIGCHLD also makes the descriptor ready.
  static Result<Signals> Capture();

  int fd() const { return fd_.get(); }

  // Never blocks.
  Received Take() const;

 private:
  explicit Signals(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

}  // namespace capsd
