#include "server/daemon/notifier.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "common/base/text.h"
#include "common/os/file.h"
#include "server/daemon/log.h"

namespace capsd {

Notifier::Notifier(const Environment& environment)
    : address_(environment.Get("NOTIFY_SOCKET").value_or("")) {
  if (address_.empty()) return;
  if (address_.size() >= sizeof(sockaddr_un::sun_path) ||
      !(address_.starts_with('/') || address_.starts_with('@'))) {
    Log(LogLevel::kWarning, Cat("NOTIFY_SOCKET ", Quoted(address_), " is not a Unix socket"));
    return;
  }
  if (address_[0] == '@') address_[0] = '\0';
  socket_ = UniqueFd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  // At boot the manager's queue can be full for a moment, and a lost READY=1 fails the unit.
  const timeval patience = {.tv_sec = 1, .tv_usec = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);

  constexpr uint64_t kHour = 3'600'000'000;
  const auto limit = ParseUint(environment.Get("WATCHDOG_USEC").value_or(""));
  const auto watched = environment.GetNonEmpty("WATCHDOG_PID");
  if (limit && *limit > 0 && (!watched || *watched == Cat(::getpid()))) {
    watchdog_period_ = std::chrono::microseconds(std::min(*limit / 3, kHour));
  }
}

void Notifier::Send(std::string_view lines) {
  if (!socket_) return;
  sockaddr_un to = {.sun_family = AF_UNIX};
  address_.copy(to.sun_path, address_.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address_.size());
  const int flags = MSG_NOSIGNAL | (unheard_ ? MSG_DONTWAIT : 0);
  unheard_ = ::sendto(socket_.get(), lines.data(), lines.size(), flags,
                      reinterpret_cast<const sockaddr*>(&to), size) < 0;
  if (unheard_)
    Log(LogLevel::kDebug, SystemError("cannot notify the service manager", errno).message);
}

Instant Notifier::FeedWatchdog(Instant now) {
  if (!watchdog_period_) return Instant::max();
  if (now >= next_feed_) {
    Send("WATCHDOG=1");
    next_feed_ = now + *watchdog_period_;
  }
  return next_feed_;
}

}  // namespace capsd
