// Messages to the service manager, in the protocol of sd_notify(3). With no manager it is silent.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/environment.h"
#include "common/os/unique_fd.h"
#include "server/inventory/probe_run.h"

namespace capsd {

class Notifier {
 public:
  explicit Notifier(const Environment& environment);

  // Lines such as "READY=1". It does not wait long for a manager that is not reading.
  void Send(std::string_view lines) const;

  // Sends WATCHDOG=1 if that is due, and returns when to call again.
  Instant FeedWatchdog(Instant now);

 private:
  UniqueFd socket_;
  std::string address_;
  std::optional<std::chrono::microseconds> watchdog_period_;
  Instant next_feed_;
};

}  // namespace capsd
