#include "tests/support/temp_dir.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace capsd {
namespace fs = std::filesystem;

TempDir::TempDir() : path_(fs::canonical(fs::temp_directory_path()) / "capsd-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::Path(std::string_view relative) const {
  return fs::path(path_) / fs::path(relative).relative_path();
}

std::string TempDir::Write(std::string_view relative, std::string_view content) const {
  const fs::path path = Path(relative);
  fs::create_directories(path.parent_path());
  std::ofstream out(path, std::ios::binary);
  if (!(out << content << std::flush)) throw std::runtime_error("cannot write " + path.string());
  return path;
}

std::string TempDir::Link(std::string_view relative, std::string_view target) const {
  const fs::path path = Path(relative);
  fs::create_directories(path.parent_path());
  fs::create_symlink(target, path);
  return path;
}

std::string TempDir::MakeDirectory(std::string_view relative) const {
  fs::create_directories(Path(relative));
  return Path(relative);
}

void TempDir::Remove(std::string_view relative) const { fs::remove_all(Path(relative)); }

}  // namespace capsd
