#include "server/daemon/signals.h"

#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>

#include "common/os/file.h"

namespace capsd {

Result<Signals> Signals::Capture() {
  // A closed log pipe or a file size limit is an error of one write, and no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If it were inherited as ignored, the kernel would not tell how a probe ended.
  std::signal(SIGCHLD, SIG_DFL);

  sigset_t handled;
  ::sigemptyset(&handled);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) ::sigaddset(&handled, number);
  ::pthread_sigmask(SIG_BLOCK, &handled, nullptr);
  UniqueFd fd(::signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd) return SystemError("signalfd", errno);
  return Signals(std::move(fd));
}

Signals::Received Signals::Take() const {
  Received received;
  signalfd_siginfo info;
  while (::read(fd_.get(), &info, sizeof info) == sizeof info) {
    if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT) received.stop = true;
    if (info.ssi_signo == SIGHUP) received.reload = true;
  }
  return received;
}

}  // namespace capsd
