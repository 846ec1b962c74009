// Installed Python distributions, found from their metadata. Nothing is imported or run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/packages/python_path.h"

namespace capsd {

struct Distribution {
  std::string name;  // Normalised.
  std::string version;
  std::string root;                       // The directory of sys.path that it was found in.
  std::string metadata;                   // Its *.dist-info or *.egg-info.
  std::vector<std::string> requirements;  // Its Requires-Dist lines, markers included.
  std::string metadata_file;              // The file that these come from,
  std::string metadata_key;               // and its FileKey. Empty if that could miss a change.

  // "torch 2.11.0".
  std::string Label() const;
};

// The copy that Python would find first; nothing if there is none. An error says why that cannot
// be told, as when its metadata is unreadable or two versions are recorded side by side.
Result<std::optional<Distribution>> FindDistribution(const PythonPath& path, std::string_view name);

// The same for a job's fact: through its cache, and telling it which files the answer rests on.
Result<std::optional<Distribution>> FindDistribution(const PythonPath& path, std::string_view name,
                                                     const Job& job);

struct InstalledDistribution {
  PythonPath path;
  Distribution distribution;
};

// What that last found for this job, if it has this name and its metadata has not changed since.
std::shared_ptr<const InstalledDistribution> LastFoundDistribution(const Job& job,
                                                                   std::string_view name);

// The first copy of each, by name. Those for which FindDistribution gives an error are left out.
std::vector<Distribution> ListDistributions(const PythonPath& path);

}  // namespace capsd
