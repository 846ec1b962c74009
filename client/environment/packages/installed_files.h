// The files of a distribution that pip, uv or conda installed, editable installs included.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "client/environment/packages/distribution.h"
#include "common/base/result.h"
#include "common/code/file_names.h"
#include "common/os/byte_source.h"

namespace capsd {

struct InstalledFile {
  std::string name;              // Within the distribution: "torch/lib/libc10.so".
  std::string path;              // To open. It may have been deleted since.
  std::optional<uint64_t> size;  // As installed; only where RECORD gives it and can be trusted.
};

using FileFilter = bool (*)(std::string_view name);

// Whether a file that is named like a library is only text for the linker, such as "INPUT(x.so.1)".
bool IsLinkerScript(const ByteSource& file);

// Those whose names pass `wanted`, or with null all. An error if it has no list of files.
Result<std::vector<InstalledFile>> ListFiles(const FileTree& tree, const Distribution& distribution,
                                             FileFilter wanted = nullptr);

// The first file that it lists, that matches one of `patterns`, and that is gone.
std::optional<std::string> FindLostFile(const FileTree& tree, const Distribution& distribution,
                                        const std::vector<std::string>& patterns);

// The file of the module of its own name, if it lists that and no directory of `path` has one.
std::optional<std::string> FindLostModule(const FileTree& tree, const PythonPath& path,
                                          const Distribution& distribution);

// As ListFiles, of a directory tree, with `name` for the directory's own. It follows links to
// files.
Result<std::vector<InstalledFile>> ListFolder(const FileTree& tree, const std::string& path,
                                              const std::string& name, FileFilter wanted = nullptr);

// The tool that says it installed the distribution: "pip", "uv", "conda", another, or none.
std::string InstallerOf(const FileTree& tree, const Distribution& distribution);

// Whether a file is named as a module for another release of Python than the one with this path.
bool IsForAnotherPython(const PythonPath& path, std::string_view name);

// Drops each such module, of items with a `name`, that stands beside one which this Python loads.
template <typename File>
void DropOtherPythons(const PythonPath& path, std::vector<File>& files) {
  const auto module_of = [](const std::string& name) {
    return name.substr(0, name.find('.', name.rfind('/') + 1));
  };
  std::set<std::string> loadable;
  for (const File& file : files) {
    if (file.name.ends_with(".so") && !IsForAnotherPython(path, file.name)) {
      loadable.insert(module_of(file.name));
    }
  }
  std::erase_if(files, [&](const File& file) {
    return IsForAnotherPython(path, file.name) && loadable.contains(module_of(file.name));
  });
}

// The path of one file by its name, such as "torch/version.py". It needs no list of files.
std::optional<std::string> LocateFile(const FileTree& tree, const Distribution& distribution,
                                      std::string_view name);

}  // namespace capsd
