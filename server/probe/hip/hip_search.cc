#include "server/probe/hip/hip_search.h"

#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "common/base/text.h"
#include "common/model/version.h"
#include "common/os/file.h"

namespace capsd {
namespace {

// PyTorch's wheels have only the bare name.
constexpr std::string_view kNames[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                       "libamdhip64.so"};

// `opt`/rocm, which the administrator chose, then each `opt`/rocm-VERSION from the newest.
std::vector<std::string> RocmInstalls(const std::string& opt) {
  constexpr std::string_view kPrefix = "rocm-";
  std::vector<std::string> names;
  if (auto listed = ListDirectory(opt)) names = *std::move(listed);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(kPrefix); });
  const auto version = [&](std::string_view name) {
    return Version::ParsePrefix(name.substr(kPrefix.size())).value_or(Version()).parts;
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return version(a) > version(b); });
  std::vector<std::string> installs = {opt + "/rocm"};
  for (const std::string& name : names) installs.push_back(Cat(opt, '/', name));
  return installs;
}

}  // namespace

std::vector<std::string> HipCandidates(const std::vector<std::string>& directories,
                                       const Environment& environment, const std::string& opt) {
  std::vector<std::string> candidates;
  const auto add_file = [&](std::string path) {
    if (::access(path.c_str(), F_OK) == 0) candidates.push_back(std::move(path));
  };
  for (const std::string& directory : directories) {
    for (const std::string_view name : kNames) add_file(Cat(directory, '/', name));
  }
  // If a job's own runtime does not load, the node's must not answer for it.
  if (!candidates.empty()) return candidates;

  std::vector<std::string> installs = RocmInstalls(opt);
  if (const auto chosen = environment.GetNonEmpty("ROCM_PATH")) {
    installs.emplace(installs.begin(), *chosen);
  }
  for (const std::string_view name : kNames) {
    candidates.emplace_back(name);
    for (const std::string& install : installs) {
      for (const char* lib : {"/lib/", "/lib64/"}) add_file(Cat(install, lib, name));
    }
  }
  return candidates;
}

}  // namespace capsd
