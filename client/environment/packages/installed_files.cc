#include "client/environment/packages/installed_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "client/environment/files/glob.h"
#include "client/environment/packages/conda_files.h"
#include "client/environment/packages/editable.h"
#include "common/base/text.h"

namespace capsd {
namespace {

constexpr size_t kMaxRecordBytes = 64 << 20;  // torch's is 1.3 MB.
constexpr size_t kMaxFolderEntries = 1 << 20;

using Files = std::vector<InstalledFile>;

// Calls `visit` with each line that is not blank.
template <typename Visit>
void ForEachLine(std::string_view text, const Visit& visit) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    if (const std::string_view line = Trim(text.substr(0, end)); !line.empty()) visit(line);
    text.remove_prefix(end);
  }
}

// RECORD is CSV: name, hash, size. Only a name can need quotes.
void AddRecordRow(std::string_view row, const std::string& root, FileFilter wanted, Files& files) {
  std::string unquoted;
  std::string_view name = row.substr(0, row.find(','));
  if (row.starts_with('"')) {
    for (size_t i = 1; i < row.rfind('"'); i += row[i] == '"' ? 2 : 1) unquoted += row[i];
    name = unquoted;
  }
  if (name.empty() || (wanted != nullptr && !wanted(name))) return;
  files.push_back({std::string(name), name[0] == '/' ? std::string(name) : Cat(root, '/', name),
                   ParseUint(row.substr(row.rfind(',') + 1))});
}

// From RECORD, or the installed-files.txt that pip wrote before wheels.
Result<Files> ListRecordedFiles(const FileTree& tree, const Distribution& distribution,
                                FileFilter wanted) {
  const bool is_egg = Lower(distribution.metadata).ends_with(".egg-info");
  const Result<std::string> text = tree.Read(
      distribution.metadata + (is_egg ? "/installed-files.txt" : "/RECORD"), kMaxRecordBytes);
  const int number = text ? 0 : text.error().system_error;
  if (number == ENOENT || number == ENOTDIR || (text && Trim(*text).empty())) {
    return Error{Cat(distribution.Label(), " was installed with no list of its files"), ENOENT};
  }
  if (!text) return text.error();
  Files files;
  ForEachLine(*text, [&](std::string_view line) {
    if (is_egg && !line.starts_with("../")) return;
    AddRecordRow(is_egg ? line.substr(3) : line, distribution.root, wanted, files);
  });
  return files;
}

}  // namespace

bool IsLinkerScript(const ByteSource& file) {
  if (file.size() > 4096) return false;
  const Result<std::string> text = file.Read(0, file.size());
  return text && text->find('\0') == std::string::npos &&
         (text->find("INPUT") != std::string::npos || text->find("GROUP") != std::string::npos);
}

Result<Files> ListFolder(const FileTree& tree, const std::string& path, const std::string& name,
                         FileFilter wanted) {
  Files files;
  size_t seen = 0;
  for (Files pending = {{name, path}}; !pending.empty(); ++seen) {
    if (seen + pending.size() > kMaxFolderEntries) {
      return Error{Cat(Printable(path), ": more than the limit of ", kMaxFolderEntries, " files")};
    }
    InstalledFile file = std::move(pending.back());
    pending.pop_back();
    const Result<struct stat> info = tree.Stat(file.path);
    if (!info) continue;
    if (S_ISREG(info->st_mode)) {
      if (wanted == nullptr || wanted(file.name)) files.push_back(std::move(file));
      continue;
    }
    // A link to a directory could form a loop.
    if (!S_ISDIR(info->st_mode) || (seen > 0 && tree.ReadLink(file.path))) continue;
    const Result<std::vector<std::string>> entries = tree.List(file.path);
    if (!entries) return entries.error();
    for (auto entry = entries->rbegin(); entry != entries->rend(); ++entry) {
      if (*entry == ".git" || *entry == "__pycache__") continue;
      pending.push_back(
          {Cat(file.name, file.name.empty() ? "" : "/", *entry), Cat(file.path, '/', *entry)});
    }
  }
  return files;
}

Result<Files> ListFiles(const FileTree& tree, const Distribution& distribution, FileFilter wanted) {
  // conda rewrites and moves files after pip has recorded them.
  if (std::optional<CondaPackage> conda = FindCondaPackage(tree, distribution)) {
    std::erase_if(conda->files, [&](const auto& file) { return wanted && !wanted(file.name); });
    return std::move(conda->files);
  }
  if (distribution.metadata.ends_with("/EGG-INFO")) {
    return ListFolder(tree, distribution.root, "", wanted);
  }
  Result<Files> recorded = ListRecordedFiles(tree, distribution, wanted);
  const auto packages = FindSourcePackages(tree, distribution);
  if (!packages) return recorded;
  Files files = recorded ? *std::move(recorded) : Files();
  if (packages->empty() && files.empty()) {
    return Error{Cat(distribution.Label(), " is an editable install whose source was not found"),
                 ENOENT};
  }
  for (const SourcePackage& package : *packages) {
    Result<Files> more = ListFolder(tree, package.path, package.name, wanted);
    if (!more) return more;
    files.insert(files.end(), more->begin(), more->end());
  }
  return files;
}

std::optional<std::string> FindLostFile(const FileTree& tree, const Distribution& distribution,
                                        const std::vector<std::string>& patterns) {
  const auto is_there = [&](const std::string& pattern) {
    return !Glob(tree, distribution.root, pattern).empty();
  };
  if (std::ranges::all_of(patterns, is_there)) return std::nullopt;  // The list may be long.
  const auto listed = ListFiles(tree, distribution);
  if (!listed) return std::nullopt;
  for (const InstalledFile& file : *listed) {
    if (!MatchesAny(patterns, file.name) || tree.Exists(file.path)) continue;
    // A slimmed image may keep only a module's bytecode, in its source's place.
    if (!file.name.ends_with(".py") || !tree.Exists(file.path + 'c')) return file.path;
  }
  return std::nullopt;
}

std::optional<std::string> FindLostModule(const FileTree& tree, const PythonPath& path,
                                          const Distribution& distribution) {
  const std::string module = UsualModuleOf(distribution);
  // Its own directory is tried first, since the module is nearly always there.
  if (HasModule(tree, {distribution.root}, module) || HasModule(tree, path.entries, module)) {
    return std::nullopt;
  }
  return FindLostFile(tree, distribution, {module + "/__init__.py", module + ".py"});
}

std::string InstallerOf(const FileTree& tree, const Distribution& distribution) {
  const Result<std::string> text = tree.Read(distribution.metadata + "/INSTALLER", 256);
  return text ? Lower(Trim(*text)) : "";
}

bool IsForAnotherPython(const PythonPath& path, std::string_view name) {
  const size_t tag = name.find(".cpython-", name.rfind('/') + 1);
  if (tag == name.npos) return false;
  // Every Python has an archive such as python313t.zip on its path, whether or not that exists.
  for (const std::string_view entry : path.entries) {
    const size_t release = entry.rfind("/python3");
    if (release == entry.npos || !entry.ends_with(".zip")) continue;
    const std::string_view own = entry.substr(release + 7, entry.size() - release - 11);
    if (own.find_first_not_of("0123456789t") != own.npos) continue;
    return !name.substr(tag).starts_with(Cat(".cpython-", own, '-'));
  }
  return false;
}

std::optional<std::string> LocateFile(const FileTree& tree, const Distribution& distribution,
                                      std::string_view name) {
  if (std::string path = Cat(distribution.root, '/', name); tree.Exists(path)) return path;
  const auto packages = FindSourcePackages(tree, distribution);
  if (!packages) return std::nullopt;
  for (const SourcePackage& package : *packages) {
    if (!name.starts_with(package.name + '/')) continue;
    if (std::string path = Cat(package.path, name.substr(package.name.size())); tree.Exists(path)) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace capsd
