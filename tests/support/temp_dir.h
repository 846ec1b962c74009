// A directory that a test fills and that is removed after it.
#pragma once

#include <string>
#include <string_view>

namespace capsd {

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string Path(std::string_view relative) const;

  // Each makes the parent directories and returns the whole path.
  std::string Write(std::string_view relative, std::string_view content) const;
  std::string Link(std::string_view relative, std::string_view target) const;
  std::string MakeDirectory(std::string_view relative) const;

  void Remove(std::string_view relative) const;

 private:
  std::string path_;
};

}  // namespace capsd
