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

  // Lines such as "READY=1". It waits for a manager that is not reading once, for a second.
  void Send(std::string_view lines);

  // Sends WATCHDOG=1 if that is due, and returns when to call again.
  Instant FeedWatchdog(Instant now);

 private:
  UniqueFd socket_;
  std::string address_;
  bool unheard_ = false;  // The last message was not taken.
  std::optional<std::chrono::microseconds> watchdog_period_;
  Instant next_feed_;
};

}  // namespace capsd
