// Installed Python distributions, found from their metadata. Nothing is imported or run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/environment/software/python_path.h"
#include "common/base/result.h"

namespace capsd {

struct Distribution {
  std::string name;  // Normalised.
  std::string version;
  std::string root;                       // The directory of sys.path that it was found in.
  std::string metadata;                   // Its *.dist-info or *.egg-info.
  std::vector<std::string> requirements;  // Its Requires-Dist lines, markers included.
  std::string doubt;  // From ListDistributions only: why this may not be what is installed.

  // "torch 2.11.0".
  std::string Label() const;
};

// The copy that Python would find first; nothing if there is none. An error says why that cannot
// be told, as when its metadata is unreadable, two versions are recorded side by side, or a folder
// shadows the module of its name.
Result<std::optional<Distribution>> FindDistribution(const SoftwareEnvironment& software,
                                                     const PythonPath& path, std::string_view name);

// The first copy of each, by name. Those in an archive, or known only to a finder, are left out.
// Only those whose names match one of `patterns` are read.
Result<std::vector<Distribution>> ListDistributions(const SoftwareEnvironment& software,
                                                    const PythonPath& path,
                                                    const std::vector<std::string>& patterns = {
                                                        "*"});

// The file that Python imports in place of the distribution's top-level `module`, if there is one.
std::optional<std::string> FindShadow(const FileTree& files, const PythonPath& path,
                                      const Distribution& distribution, std::string_view module);

// Whether one of the directories has the Python source of this top-level module.
bool HasModule(const FileTree& files, const std::vector<std::string>& directories,
               std::string_view module);

// "flash_attn" of flash-attn.
std::string UsualModuleOf(const Distribution& distribution);

}  // namespace capsd
