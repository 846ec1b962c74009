#include "server/inventory/library_signs.h"

#include <algorithm>
#include <ctime>
#include <set>

#include "common/base/text.h"
#include "common/os/library_path.h"
#include "server/probe/libraries/library_table.h"
#include "server/probe/libraries/search_places.h"

namespace capsd {
namespace {

// In the order of kVendors.
constexpr std::string_view kRuntimeNames[] = {
    "libcuda.so.1 libnvidia-ml.so.1",
    "libamdhip64.so libamdhip64.so.5 libamdhip64.so.6 libamdhip64.so.7 libhsa-runtime64.so.1",
    "libze_loader.so.1 libze_intel_gpu.so.1 libze_intel_gpu_legacy1.so.1",
};
static_assert(std::size(kRuntimeNames) == std::size(kVendors));

bool IsListedLibrary(std::string_view name) {
  return std::any_of(
      std::begin(kLibraryTable), std::end(kLibraryTable),
      [&](const LibraryRow& row) { return !row.file.empty() && name.starts_with(row.file); });
}

// Those that exist, each under the first of its names.
std::vector<std::string> Distinct(const Root& root, std::vector<std::string> directories) {
  std::vector<std::string> kept;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (std::string& directory : directories) {
    const auto info = root.Stat(directory);
    if (info && seen.emplace(info->st_dev, info->st_ino).second)
      kept.push_back(std::move(directory));
  }
  return kept;
}

void AddVersionFiles(const SignReader& reader, const std::string& prefix, SignMap& signs) {
  for (const LibraryRow& row : kLibraryTable) {
    if (!row.marker.empty()) reader.AddStamp(Cat(prefix, '/', row.marker), signs);
    for (const VersionFile& file : row.version_files) {
      for (const std::string_view path : Words(file.paths)) {
        reader.AddStamp(Cat(prefix, '/', path), signs);
      }
    }
  }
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
  directories_ = Distinct(reader_.root(), std::move(candidates));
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

// It looks where FindSearchPlaces does, without listing every directory each time.
Signs LibrarySigns::Read(const Environment& environment) {
  const Root& root = reader_.root();
  loader_.Update(reader_, environment);
  std::vector<std::string> prefixes = ExpandPrefixes(root, environment, kInstallPrefixes);
  std::vector<std::string> directories = loader_.directories();
  for (const std::string& prefix : prefixes) {
    directories.insert(directories.end(), {prefix + "/lib64", prefix + "/lib"});
  }

  Signs signs;
  std::string order;
  for (const std::string& directory : Distinct(root, std::move(directories))) {
    const std::vector<std::string>& names = LibrariesIn(directory);
    if (names.empty()) continue;
    for (const std::string& name : names) reader_.AddStamp(Cat(directory, '/', name), signs.fixed);
    const auto& searched = loader_.directories();
    if (std::count(searched.begin(), searched.end(), directory) > 0) order += directory + ':';
    const auto real = root.Resolve(directory);
    if (real) prefixes.push_back(PrefixOf(*real));
  }
  signs.fixed["the loader's search order"] = order;
  std::erase(prefixes, "");
  for (const std::string& prefix : Distinct(root, std::move(prefixes))) {
    AddVersionFiles(reader_, prefix, signs.fixed);
  }
  // Of two installs, the one that a link such as /usr/local/cuda leads to is preferred.
  for (const char* home : {"/usr/local/cuda", "/opt/cuda", "/opt/rocm"}) {
    if (const auto real = root.Resolve(home)) signs.fixed[home] = *real;
  }
  return signs;
}

// A system directory has thousands of entries, so it is listed only when it has changed.
const std::vector<std::string>& LibrarySigns::LibrariesIn(const std::string& directory) {
  Listing& listing = listings_[directory];
  const auto info = reader_.root().Stat(directory);
  if (!info || DirectoryStamp(*info) == listing.directory_stamp) return listing.names;

  const std::vector<std::string> names = reader_.List(directory);
  if (reader_.TakeShortage()) return listing.names;
  listing.names.clear();
  std::copy_if(names.begin(), names.end(), std::back_inserter(listing.names), IsListedLibrary);
  // File times are coarse: a second change just after the first may leave the stamp as it is.
  const bool at_rest = std::abs(std::time(nullptr) - info->st_ctim.tv_sec) > 1;
  listing.directory_stamp = at_rest ? DirectoryStamp(*info) : "";
  return listing.names;
}

}  // namespace capsd
