// The directory of the sockets and the snapshot, held by one daemon at a time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/os/unique_fd.h"

namespace capsd {

class RuntimeDirectory {
 public:
  // The first candidate that this user can create or write to. It is an error if another daemon
  // holds that one. The kernel drops the lock with the process, however that ends.
  static Result<RuntimeDirectory> Acquire(const std::vector<std::string>& candidates);

  // Absolute.
  const std::string& path() const { return path_; }
  std::string PathOf(std::string_view name) const;

  // False once the directory or its lock file has been removed: another daemon may be there now.
  bool held() const;

 private:
  RuntimeDirectory(std::string path, UniqueFd lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  UniqueFd lock_;
};

}  // namespace capsd
