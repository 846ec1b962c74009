#include "server/publish/published_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "common/os/file.h"

namespace capsd {

Status PublishedFile::Write(std::string_view text) {
  Status status = ReplaceFile(path_, text);
  struct stat info {};
  if (status && ::lstat(path_.c_str(), &info) != 0) status = SystemError(path_, errno);
  if (status) {
    written_ = info;
  } else {
    Remove();
  }
  return status;
}

bool PublishedFile::intact() const {
  struct stat info {};
  return written_ && ::lstat(path_.c_str(), &info) == 0 && info.st_ino == written_->st_ino &&
         info.st_size == written_->st_size && info.st_mode == written_->st_mode;
}

bool PublishedFile::Touch() const {
  return intact() && ::utimensat(AT_FDCWD, path_.c_str(), nullptr, AT_SYMLINK_NOFOLLOW) == 0;
}

void PublishedFile::Remove() {
  written_.reset();
  ::unlink(path_.c_str());
}

}  // namespace capsd
