#include "common/packages/distribution.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "common/base/entries.h"
#include "common/base/text.h"
#include "common/cache/cache_key.h"
#include "common/elf/byte_source.h"
#include "common/job/job_facts.h"
#include "common/os/file.h"
#include "common/packages/metadata_list.h"

namespace capsd {
namespace {

constexpr size_t kMaxMetadataBytes = 16 << 20;  // It holds the whole README.

// The distribution whose metadata has this file name.
std::string NameOf(std::string_view entry) {
  return NormalizePackageName(entry.substr(0, std::min(entry.find('-'), entry.rfind('.'))));
}

// As far as the first blank line, which the description follows.
Result<std::string> ReadHeaders(const std::string& path, struct stat& info) {
  constexpr uint64_t kUsualBytes = 4096;
  const Result<ByteSource> file = ByteSource::Open(path, &info);
  if (!file) return file.error();
  const auto end_in = [](std::string_view text) { return text.find("\n\n", text.find(':')); };
  Result<std::string> text = file->Read(0, std::min(file->size(), kUsualBytes));
  if (!text || end_in(*text) == text->npos) text = ReadFile(path, kMaxMetadataBytes, &info);
  if (text) text->resize(std::min(end_in(*text), text->size()));
  return text;
}

// Notes the file in `found`. An *.egg-info may be a file.
Result<std::string> ReadMetadata(Distribution& found) {
  for (const char* name : {"/METADATA", "/PKG-INFO", ""}) {
    struct stat info {};
    found.metadata_file = found.metadata + name;
    auto text = ReadHeaders(found.metadata_file, info);
    if (text && !ChangedJustNow(info)) found.metadata_key = FileKey(info);
    const int number = text ? 0 : text.error().system_error;
    if (number != ENOENT && number != ENOTDIR && number != EISDIR) return text;
  }
  return std::string();
}

Result<Distribution> ReadDistribution(const std::string& root, const std::string& entry) {
  Distribution found{.name = NameOf(entry), .root = root, .metadata = Cat(root, '/', entry)};
  const Result<std::string> bytes = ReadMetadata(found);
  if (!bytes) return Error{Cat("its metadata cannot be read (", bytes.error().message, ')')};
  const std::string text = NormalizeText(*bytes);
  for (const std::string_view line : Split(Trim(text), '\n')) {
    if (line.empty()) break;
    const std::string_view key = line.substr(0, line.find(':'));
    const std::string_view value = Trim(line.substr(std::min(key.size() + 1, line.size())));
    if (EqualsIgnoringCase(key, "Requires-Dist")) found.requirements.emplace_back(value);
    if (EqualsIgnoringCase(key, "Version") && found.version.empty()) {
      found.version = Printable(value);
    }
  }
  if (found.version.empty()) return Error{"its metadata states no version; reinstall it"};
  return found;
}

// Of one distribution's entries in one directory, of which there is at least one.
Result<Distribution> ReadCopies(const std::string& root, const std::vector<std::string>& entries) {
  Result<Distribution> first = ReadDistribution(root, entries[0]);
  for (size_t i = 1; first && i < entries.size(); ++i) {
    Result<Distribution> other = ReadDistribution(root, entries[i]);
    if (!other) return other;
    if (other->version == first->version) continue;
    return Error{Cat("versions ", first->version, " and ", other->version,
                     " are both recorded as installed; reinstall it")};
  }
  return first;
}

// `list` gives ListMetadata of the path's entry with that index.
Result<std::optional<Distribution>> Find(const PythonPath& path, std::string_view name,
                                         const std::function<Result<std::string>(size_t)>& list,
                                         const WatchFile& watch_file = nullptr) {
  const std::string wanted = NormalizePackageName(name);
  if (path.MayBeElsewhere(wanted)) {
    return Error{Cat("Python may find ", Printable(name),
                     " in an archive, or by a finder of its own, where capsd cannot read it")};
  }
  for (size_t i = 0; i < path.entries.size(); ++i) {
    if (watch_file) watch_file(path.entries[i]);
    const Result<std::string> listed = list(i);
    if (!listed) return Error{Cat("its metadata cannot be read (", listed.error().message, ')')};
    std::vector<std::string> entries;
    for (const std::string_view entry : Split(*listed, '/')) {
      const bool may_be = !entry.empty() && wanted.starts_with(Lower(entry[0]));
      if (may_be && NameOf(entry) == wanted) entries.emplace_back(entry);
    }
    if (entries.empty()) continue;
    // An installer changes the directory, but a version can also be edited in place.
    for (size_t k = 0; watch_file && k < entries.size(); ++k) {
      const bool is_egg = Lower(entries[k]).ends_with(".egg-info");
      watch_file(Cat(path.entries[i], '/', entries[k], is_egg ? "/PKG-INFO" : "/METADATA"));
    }
    Result<Distribution> found = ReadCopies(path.entries[i], entries);
    if (!found) return found.error();
    return std::optional(*std::move(found));
  }
  return std::optional<Distribution>();
}

}  // namespace

std::string Distribution::Label() const { return Printable(Cat(name, ' ', version)); }

Result<std::optional<Distribution>> FindDistribution(const PythonPath& path,
                                                     std::string_view name) {
  return Find(path, name, [&](size_t i) { return ListMetadata(path.entries[i]); });
}

Result<std::optional<Distribution>> FindDistribution(const PythonPath& path, std::string_view name,
                                                     const Job& job) {
  const std::vector<std::string> kept = CachedMetadataLists(path.entries, job.cache);
  Result<std::optional<Distribution>> found = Find(
      path, name, [&](size_t i) { return kept.empty() ? ListMetadata(path.entries[i]) : kept[i]; },
      job.watch_file);
  if (!found) return found;
  if (const std::optional<Distribution>& distribution = *found) {
    job.last_distribution.Put(
        std::make_shared<const InstalledDistribution>(InstalledDistribution{path, *distribution}));
  }
  return found;
}

std::shared_ptr<const InstalledDistribution> LastFoundDistribution(const Job& job,
                                                                   std::string_view name) {
  std::shared_ptr<const InstalledDistribution> last = job.last_distribution.Get();
  if (!last || last->distribution.name != NormalizePackageName(name)) return nullptr;
  const Distribution& found = last->distribution;
  return FileKey(found.metadata_file) == found.metadata_key ? last : nullptr;
}

std::vector<Distribution> ListDistributions(const PythonPath& path) {
  struct Copies {
    const std::string* root;
    std::vector<std::string> entries;
  };
  std::map<std::string, Copies> by_name;
  for (const std::string& directory : path.entries) {
    const Result<std::string> listed = ListMetadata(directory);
    if (!listed) continue;
    for (const std::string_view entry : Split(*listed, '/')) {
      const std::string name = NameOf(entry);
      if (name.empty() || path.MayBeElsewhere(name)) continue;
      Copies& copies = by_name.try_emplace(name, Copies{&directory}).first->second;
      if (copies.root == &directory) copies.entries.emplace_back(entry);
    }
  }
  std::vector<Distribution> all;
  for (const auto& [name, copies] : by_name) {
    Result<Distribution> found = ReadCopies(*copies.root, copies.entries);
    if (found) all.push_back(*std::move(found));
  }
  return all;
}

}  // namespace capsd
