#include "common/os/root.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>

#include "common/base/text.h"
#include "common/os/file.h"

namespace capsd {
namespace {

Result<std::string> LinkText(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t size = ::readlink(path.c_str(), target, sizeof target);
  if (size < 0) return SystemError(path, errno);
  return std::string(target, static_cast<size_t>(size));
}

bool RealIdsAreEffective() {
  uid_t users[3] = {};
  gid_t groups[3] = {};
  return ::getresuid(&users[0], &users[1], &users[2]) == 0 && users[0] == users[1] &&
         ::getresgid(&groups[0], &groups[1], &groups[2]) == 0 && groups[0] == groups[1];
}

}  // namespace

Root::Root(std::string_view directory) {
  while (directory.ends_with('/')) directory.remove_suffix(1);
  directory_ = directory;
}

Result<Root> Root::Open(const std::string& directory) {
  char absolute[PATH_MAX];
  if (::realpath(Cat(directory, "/.").c_str(), absolute) == nullptr) {
    return SystemError(Cat("root directory ", directory), errno);
  }
  return Root(absolute);
}

Result<std::string> Root::Resolve(std::string_view path) const {
  constexpr int kMostLinks = 40;
  std::string done;
  std::string rest(path);
  for (int links = 0; !rest.empty();) {
    const std::string step = rest.substr(0, rest.find('/'));
    rest.erase(0, step.size() + 1);
    if (step.empty() || step == ".") continue;
    if (step == "..") {
      if (!done.empty()) done.resize(done.rfind('/'));
      continue;
    }
    const auto target = LinkText(Cat(directory_, done, '/', step));
    if (target) {
      if (++links > kMostLinks) return SystemError(Cat(directory_, path), ELOOP);
      if (target->starts_with('/')) done.clear();
      rest = Cat(*target, '/', rest);
    } else if (target.error().system_error == EINVAL) {
      done += Cat('/', step);
    } else {
      return SystemError(Cat(directory_, path), target.error().system_error);
    }
  }
  return done.empty() ? "/" : done;
}

Result<std::string> Root::Locate(std::string_view path) const {
  if (directory_.empty()) return std::string(path);
  const auto resolved = Resolve(path);
  if (!resolved) return resolved.error();
  return directory_ + *resolved;
}

Result<std::string> Root::Read(std::string_view path, size_t limit) const {
  const auto located = Locate(path);
  return located ? ReadFile(*located, limit) : located.error();
}

std::optional<std::string> Root::ReadValue(std::string_view path) const {
  // Every first verdict reads two of these, and the kernel gives such a value in one read.
  constexpr size_t kLongest = 4096;
  const auto located = Locate(path);
  if (!located) return std::nullopt;
  const UniqueFd fd(::open(located->c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  char bytes[kLongest + 1];
  const ssize_t size = fd ? TEMP_FAILURE_RETRY(::read(fd.get(), bytes, sizeof bytes)) : -1;
  if (size < 0 || static_cast<size_t>(size) > kLongest) return std::nullopt;
  const std::string_view value = Trim({bytes, static_cast<size_t>(size)});
  return value.empty() ? std::nullopt : std::optional<std::string>(value);
}

Result<std::vector<std::string>> Root::List(std::string_view path) const {
  const auto located = Locate(path);
  return located ? ListDirectory(*located) : located.error();
}

Result<std::string> Root::ReadLink(std::string_view path) const {
  // As it is written: an emulator such as qemu knows /proc/self/exe only by that spelling.
  if (directory_.empty()) return LinkText(std::string(path));
  const size_t name_start = path.rfind('/') + 1;
  const auto parent = Locate(path.substr(0, name_start));
  return parent ? LinkText(Cat(*parent, '/', path.substr(name_start))) : parent.error();
}

Result<struct stat> Root::Stat(std::string_view path) const {
  const auto located = Locate(path);
  if (!located) return located.error();
  struct stat info {};
  if (::stat(located->c_str(), &info) != 0) return SystemError(*located, errno);
  return info;
}

bool Root::Exists(std::string_view path) const {
  const auto located = Locate(path);
  return located && ::access(located->c_str(), F_OK) == 0;
}

Status Root::CheckAccess(std::string_view path) const {
  const auto located = Locate(path);
  if (!located) return located.error();
  // AT_EACCESS needs faccessat2, which older seccomp filters refuse and glibc then imitates from
  // the mode bits, blind to cgroups. It is only needed where the real and effective ids differ.
  const int flags = RealIdsAreEffective() ? 0 : AT_EACCESS;
  // NVIDIA's driver makes MIG's capability files read-only, and opens them so.
  const int mode = path.starts_with("/dev/nvidia-caps/") ? R_OK : R_OK | W_OK;
  const int result = flags == 0 ? ::access(located->c_str(), mode)
                                : ::faccessat(AT_FDCWD, located->c_str(), mode, flags);
  if (result != 0) return SystemError(*located, errno);
  return {};
}

}  // namespace capsd
