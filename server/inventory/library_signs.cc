#include "server/inventory/library_signs.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "common/base/text.h"
#include "common/os/library_path.h"

namespace capsd {
namespace {

// In the order of kVendors.
constexpr std::string_view kRuntimeNames[] = {
    "libcuda.so.1 libnvidia-ml.so.1",
    "libamdhip64.so libamdhip64.so.5 libamdhip64.so.6 libamdhip64.so.7 libhsa-runtime64.so.1",
    "libze_loader.so.1 libze_intel_gpu.so.1 libze_intel_gpu_legacy1.so.1",
};
static_assert(std::size(kRuntimeNames) == std::size(kVendors));

// How the files and directories of the libraries in kLibraryNames begin, after any "lib".
constexpr std::string_view kStems[] = {"cud",    "cublas", "nvrtc",  "nccl", "roc",
                                       "amdhip", "hip",    "miopen", "rccl", "ze_",
                                       "level_", "dnnl",   "oneapi", "intel"};

bool MayBeListed(std::string_view file_name) {
  const std::string name = Lower(file_name.substr(file_name.starts_with("lib") ? 3 : 0));
  return std::any_of(std::begin(kStems), std::end(kStems),
                     [&](std::string_view stem) { return name.starts_with(stem); });
}

// Differs once an entry has been added, removed or replaced.
std::string DirectoryStamp(const struct stat& info) {
  return Cat(info.st_dev, ' ', info.st_ino, ' ', info.st_ctim.tv_sec, ' ', info.st_ctim.tv_nsec);
}

}  // namespace

bool LoaderPath::Update(const SignReader& reader, const Environment& environment) {
  const auto drop_ins = reader.root().Stat("/etc/ld.so.conf.d");
  std::string stamp = Cat(reader.Stamp("/etc/ld.so.cache"), ',', reader.Stamp("/etc/ld.so.conf"),
                          ',', drop_ins ? DirectoryStamp(*drop_ins) : "");
  if (stamp == stamp_) return false;
  stamp_ = std::move(stamp);
  directories_ = LibraryDirectories(reader.root(), environment);
  return true;
}

void RuntimeSigns::Update(const ProbeOptions& options) {
  if (loader_.Update(reader_, options.environment)) {
    // A package's library is out of the loader's sight until ldconfig has run, seconds later.
    const std::string cache = reader_.Read("/etc/ld.so.cache");
    cached_names_.clear();
    for (const std::string_view names : kRuntimeNames) {
      for (const std::string_view name : Words(names)) {
        if (cache.find(Cat('/', name, '\0')) != cache.npos) cached_names_.emplace_back(name);
      }
    }
  }

  std::vector<std::string> candidates = loader_.directories();
  candidates.insert(candidates.end(), {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64"});
  candidates.insert(candidates.end(), options.hip_directories.begin(),
                    options.hip_directories.end());
  const auto add_rocm = [&](std::string_view install) {
    candidates.insert(candidates.end(), {Cat(install, "/lib"), Cat(install, "/lib64")});
  };
  if (const auto chosen = options.environment.GetNonEmpty("ROCM_PATH")) add_rocm(*chosen);
  for (const std::string& name : reader_.List("/opt")) {
    if (name.starts_with("rocm")) add_rocm("/opt/" + name);
  }

  directories_.clear();
  std::set<std::pair<dev_t, ino_t>> seen;
  for (std::string& directory : candidates) {
    const auto info = reader_.root().Stat(directory);
    if (info && seen.emplace(info->st_dev, info->st_ino).second) {
      directories_.push_back(std::move(directory));
    }
  }
}

void RuntimeSigns::Add(Vendor vendor, SignMap& signs) const {
  for (const std::string_view name : Words(kRuntimeNames[static_cast<size_t>(vendor)])) {
    for (const std::string& directory : directories_) {
      reader_.AddStamp(Cat(directory, '/', name), signs);
    }
    if (std::find(cached_names_.begin(), cached_names_.end(), name) != cached_names_.end()) {
      signs[Cat(name, " in /etc/ld.so.cache")];
    }
  }
}

Signs LibrarySigns::Read(const Environment& environment) {
  Signs signs;
  const auto add = [&](const std::string& directory) {
    const SignMap& entries = Entries(directory);
    signs.fixed.insert(entries.begin(), entries.end());
    return !entries.empty();
  };

  loader_.Update(reader_, environment);
  std::vector<std::string> in_use;
  for (const std::string& directory : loader_.directories()) {
    if (add(directory)) in_use.push_back(directory);
  }
  signs.fixed["the loader's search order"] = Join(in_use, ":");

  std::vector<std::string> prefixes = {"/usr", "/usr/local"};
  for (const char* parent : {"/opt", "/usr/local"}) {
    for (const auto& [path, stamp] : Entries(parent)) prefixes.push_back(path);
  }
  for (const std::string& prefix : prefixes) {
    for (const char* part : {"/lib", "/lib64", "/include"}) add(prefix + part);
    for (const char* file : {"/version.json", "/version.txt", "/.info/version"}) {
      reader_.AddStamp(prefix + file, signs.fixed);
    }
  }

  for (auto& [path, stamp] : watched_) {
    std::string now = reader_.Stamp(path);
    if (now != stamp) ++rewrites_;
    stamp = std::move(now);
  }
  signs.fixed["a listed library's file"] = Cat(rewrites_);
  return signs;
}

void LibrarySigns::Watch(const std::vector<Library>& libraries) {
  watched_.clear();
  for (const Library& library : libraries) reader_.AddStamp(library.path, watched_);
}

// A system directory has thousands of entries, so it is listed only when it has changed.
const SignMap& LibrarySigns::Entries(const std::string& directory) {
  Listing& listing = listings_[directory];
  const auto info = reader_.root().Stat(directory);
  if (!info) listing = {};
  if (!info || DirectoryStamp(*info) == listing.directory_stamp) return listing.entries;

  const std::vector<std::string> names = reader_.List(directory);
  if (reader_.TakeShortage()) return listing.entries;
  listing.entries.clear();
  for (const std::string& name : names) {
    if (!MayBeListed(name)) continue;
    const std::string path = Cat(directory, '/', name);
    const auto entry = reader_.root().Stat(path);
    // An overlay file system may renumber a directory that has not changed.
    if (entry) listing.entries[path] = S_ISDIR(entry->st_mode) ? "" : reader_.Stamp(path);
  }
  // File times are coarse: a second change just after the first may leave the stamp as it is.
  const bool at_rest = std::abs(std::time(nullptr) - info->st_ctim.tv_sec) > 1;
  listing.directory_stamp = at_rest ? DirectoryStamp(*info) : "";
  return listing.entries;
}

}  // namespace capsd
