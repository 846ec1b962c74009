#include "tests/fake_drivers/support/faults.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/unique_fd.h"

namespace capsd::fake {
namespace {

constexpr int kLongestHangSeconds = 60;

[[noreturn]] void Hang() {
  std::this_thread::sleep_for(std::chrono::seconds(kLongestHangSeconds));
  ::_exit(71);
}

void WaitFor(const std::string& path) {
  for (int tries = 0; ::access(path.c_str(), F_OK) != 0; ++tries) {
    if (tries > kLongestHangSeconds * 100) Die(path + " never appeared");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

std::optional<int> InjectFault(const Spec& scope, std::string_view function) {
  const Spec& fault = scope["faults"][function];
  if (!fault) return std::nullopt;
  if (fault["noise"]) {
    const std::string noise(fault["noise"].Uint(), '!');
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) static_cast<void>(WriteAll(fd, noise));
  }
  if (fault["orphan"].Bool() && ::fork() == 0) Hang();
  std::this_thread::sleep_for(std::chrono::milliseconds(fault["sleep_ms"].Int()));
  if (fault["wait_for"]) WaitFor(fault["wait_for"].Text());
  if (fault["hang"].Bool()) Hang();
  if (fault["crash"].Bool()) {
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer's handler would turn it into an exit.
    std::raise(SIGSEGV);
  }
  if (fault["exit"]) ::_exit(fault["exit"].Int());
  if (fault["code"]) return fault["code"].Int();
  return std::nullopt;
}

void LogInit(const Spec& machine, std::string_view function) {
  const std::string path = machine["init_log"].Text();
  if (path.empty()) return;
  const UniqueFd fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!fd || !WriteAll(fd.get(), Cat(function, '\n'))) Die("cannot append to " + path);
}

}  // namespace capsd::fake
