#include "client/environment/packages/distribution.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "client/environment/packages/metadata_list.h"
#include "common/base/entries.h"
#include "common/base/text.h"
#include "common/model/package_name.h"
#include "common/os/byte_source.h"

namespace capsd {
namespace {

constexpr size_t kMaxMetadataBytes = 16 << 20;  // It holds the whole README.

// The distribution whose metadata has this file name.
std::string NameOf(std::string_view entry) {
  return NormalizePackageName(entry.substr(0, std::min(entry.find('-'), entry.rfind('.'))));
}

// As far as the first blank line, which the description follows.
Result<std::string> ReadHeaders(const FileTree& files, const std::string& path) {
  constexpr uint64_t kUsualBytes = 4096;
  const Result<ByteSource> file = files.Open(path);
  if (!file) return file.error();
  const auto end_in = [](std::string_view text) { return text.find("\n\n", text.find(':')); };
  Result<std::string> text = file->Read(0, std::min(file->size(), kUsualBytes));
  if (!text || end_in(*text) == text->npos) text = files.Read(path, kMaxMetadataBytes);
  if (text) text->resize(std::min(end_in(*text), text->size()));
  return text;
}

// An *.egg-info may be a file.
Result<std::string> ReadMetadata(const FileTree& files, const Distribution& found) {
  for (const char* name : {"/METADATA", "/PKG-INFO", ""}) {
    auto text = ReadHeaders(files, found.metadata + name);
    const int number = text ? 0 : text.error().system_error;
    if (number != ENOENT && number != ENOTDIR && number != EISDIR) return text;
  }
  return std::string();
}

Error Unreadable(const Error& cause) {
  return {Cat("its metadata cannot be read (", cause.message, ')')};
}

Result<Distribution> ReadDistribution(const FileTree& files, const std::string& root,
                                      const std::string& entry) {
  Distribution found{.name = NameOf(entry), .root = root, .metadata = Cat(root, '/', entry)};
  const Result<std::string> bytes = ReadMetadata(files, found);
  if (!bytes) return Unreadable(bytes.error());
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
Result<Distribution> ReadCopies(const FileTree& files, const std::string& root,
                                const std::vector<std::string>& entries) {
  Result<Distribution> first = ReadDistribution(files, root, entries[0]);
  for (size_t i = 1; first && i < entries.size(); ++i) {
    Result<Distribution> other = ReadDistribution(files, root, entries[i]);
    if (!other) return other;
    if (other->version == first->version) continue;
    return Error{Cat("versions ", first->version, " and ", other->version,
                     " are both recorded as installed; reinstall it")};
  }
  return first;
}

// Where ReadCopies fails: the copy that is likeliest to say which files there are.
Distribution GuessCopy(const FileTree& files, const std::string& root,
                       const std::vector<std::string>& entries) {
  const auto listed = std::ranges::find_if(entries.rbegin(), entries.rend(), [&](const auto& each) {
    return files.Exists(Cat(root, '/', each, "/RECORD"));
  });
  const std::string& entry = listed != entries.rend() ? *listed : entries[0];
  Result<Distribution> read = ReadDistribution(files, root, entry);
  return read ? *std::move(read) : Distribution{NameOf(entry), "", root, Cat(root, '/', entry)};
}

}  // namespace

std::string UsualModuleOf(const Distribution& distribution) {
  return Join(Split(distribution.name, '-'), "_");
}

bool HasModule(const FileTree& files, const std::vector<std::string>& directories,
               std::string_view module) {
  return std::ranges::any_of(directories, [&](const std::string& directory) {
    return files.Exists(Cat(directory, '/', module, "/__init__.py")) ||
           files.Exists(Cat(directory, '/', module, ".py"));
  });
}

std::optional<std::string> FindShadow(const FileTree& files, const PythonPath& path,
                                      const Distribution& distribution, std::string_view module) {
  for (const std::string& entry : path.entries) {
    if (entry == distribution.root) break;
    if (entry.ends_with(".zip") || entry.ends_with("/lib-dynload")) continue;
    for (const char* end : {"/__init__.py", ".py"}) {
      const std::string file = Cat(entry, '/', module, end);
      if (!files.Exists(file)) continue;
      // An editable install has no copy beside its metadata; the standard library beats a backport.
      const auto own = files.Resolve(Cat(distribution.root, '/', module, "/__init__.py"));
      const auto real = files.Resolve(file);
      if (!own || !real || *own == *real || files.Exists(entry + "/os.py")) return std::nullopt;
      return *real;
    }
  }
  return std::nullopt;
}

std::string Distribution::Label() const { return Printable(Trim(Cat(name, ' ', version))); }

Result<std::optional<Distribution>> FindDistribution(const SoftwareEnvironment& software,
                                                     const PythonPath& path,
                                                     std::string_view name) {
  const std::string wanted = NormalizePackageName(name);
  if (path.MayBeElsewhere(wanted)) {
    return Error{Cat("Python may find ", Printable(name),
                     " in an archive, or by a finder of its own, where capsd cannot read it")};
  }
  const Result<std::vector<std::string>> lists = ListMetadata(software, path.entries);
  if (!lists) return Unreadable(lists.error());
  for (size_t i = 0; i < lists->size(); ++i) {
    std::vector<std::string> entries;
    for (const std::string_view entry : Split((*lists)[i], '/')) {
      const bool may_be = !entry.empty() && wanted.starts_with(Lower(entry[0]));
      if (may_be && NameOf(entry) == wanted) entries.emplace_back(entry);
    }
    if (entries.empty()) continue;
    Result<Distribution> found =
        ReadCopies(software.closely_watched_files(), path.entries[i], entries);
    if (!found) return found.error();
    if (const auto shadow = FindShadow(software.files(), path, *found, UsualModuleOf(*found))) {
      return Error{Cat("Python imports ", Printable(*shadow), " in place of ", found->Label())};
    }
    return std::optional(*std::move(found));
  }
  return std::optional<Distribution>();
}

Result<std::vector<Distribution>> ListDistributions(const SoftwareEnvironment& software,
                                                    const PythonPath& path,
                                                    const std::vector<std::string>& patterns) {
  struct Copies {
    size_t place;  // On the path.
    std::vector<std::string> entries;
  };
  const Result<std::vector<std::string>> lists = ListMetadata(software, path.entries);
  if (!lists) return lists.error();
  std::map<std::string, Copies> by_name;
  std::vector<Distribution> all;
  for (size_t i = 0; i < lists->size(); ++i) {
    // `setup.py install` makes a folder of its own, and puts that on the path.
    if (const std::string& egg = path.entries[i]; egg.ends_with(".egg")) {
      const std::string name = NameOf(egg.substr(egg.rfind('/') + 1));
      Result<Distribution> found = ReadDistribution(software.files(), egg, "EGG-INFO");
      if (found && MatchesAny(patterns, name) && by_name.try_emplace(name, Copies{i}).second) {
        all.emplace_back(*std::move(found)).name = name;
      }
    }
    for (const std::string_view entry : Split((*lists)[i], '/')) {
      const std::string name = NameOf(entry);
      if (name.empty() || !MatchesAny(patterns, name) || path.MayBeElsewhere(name)) continue;
      Copies& copies = by_name.try_emplace(name, Copies{i}).first->second;
      if (copies.place == i) copies.entries.emplace_back(entry);
    }
  }
  for (const auto& [name, copies] : by_name) {
    if (copies.entries.empty()) continue;
    const std::string& root = path.entries[copies.place];
    const Result<Distribution> found = ReadCopies(software.files(), root, copies.entries);
    all.push_back(found ? *found : GuessCopy(software.files(), root, copies.entries));
    if (!found) all.back().doubt = found.error().message;
  }
  std::ranges::sort(all, {}, &Distribution::name);
  return all;
}

}  // namespace capsd
