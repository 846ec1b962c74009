#include "client/cli/console.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iterator>
#include <vector>

#include "common/base/text.h"
#include "common/os/file.h"

namespace capsd::cli {
namespace {

// Opened for reading, the filler makes a write fail as it would have on the closed descriptor.
void FillClosedDescriptors() {
  pollfd standard[] = {{.fd = STDIN_FILENO}, {.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}};
  if (poll(standard, std::size(standard), 0) <= 0) return;
  for (const pollfd& entry : standard) {
    if ((entry.revents & POLLNVAL) != 0 && open("/dev/null", O_RDONLY) < 0) return;
  }
}

// Zero or an errno. The descriptor is the parent's, which may have made it non-blocking.
int WriteWaiting(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room = {.fd = fd, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

Console::Console(const Environment& environment) {
  std::signal(SIGPIPE, SIG_IGN);
  FillClosedDescriptors();
  winsize size = {};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return;
  colour_ = !environment.GetNonEmpty("NO_COLOR") && environment.Get("TERM") != "dumb";
  if (size.ws_col > 0) width_ = size.ws_col;
}

std::string Console::Paint(std::string_view text, Style style) const {
  constexpr std::string_view kCodes[] = {"0", "1", "2", "32", "31", "33"};
  if (!colour_ || style == Style::kPlain || text.empty()) return std::string(text);
  return Cat("\x1b[", kCodes[static_cast<size_t>(style)], 'm', text, "\x1b[0m");
}

void Console::PrintLine(std::string_view text) {
  pending_ += text;
  pending_ += '\n';
}

Status Console::Flush() {
  const int error = WriteWaiting(STDOUT_FILENO, pending_);
  pending_.clear();
  if (error == EPIPE) reader_left_ = true;
  if (error == 0 || error == EPIPE) return {};
  return SystemError("cannot write to standard output", error);
}

void Console::Warn(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(text, '\n')) lines.push_back(Printable(line));
  WriteWaiting(STDERR_FILENO, Cat("capsctl: ", Join(lines, "\n"), '\n'));
}

void Console::Remark(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) Warn(text);
}

}  // namespace capsd::cli
