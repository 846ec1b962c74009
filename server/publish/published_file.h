// A file that others read: it is whole and current, or it is not there.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace capsd {

class PublishedFile {
 public:
  explicit PublishedFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }

  // Replaces the file. If that fails, as on a full disk, the old one is removed.
  Status Write(std::string_view text);

  // Whether the path still names what Write put there.
  bool intact() const;

  // Sets the modification time to now, which renews a lease. False if it needs writing instead.
  bool Touch() const;

  void Remove();

 private:
  std::string path_;
  std::optional<struct stat> written_;
};

}  // namespace capsd
