#include "client/environment/packages/build_reader.h"

#include <algorithm>
#include <span>

#include "client/environment/packages/installed_files.h"
#include "common/base/text.h"
#include "common/elf/dynamic.h"
#include "common/model/package_name.h"
#include "common/model/version.h"

namespace capsd {
namespace {

std::string ReadOwnFile(const FileTree& files, const Distribution& distribution,
                        std::string_view name) {
  const std::optional<std::string> path = LocateFile(files, distribution, name);
  if (!path) return "";
  Result<std::string> text = files.Read(*path, 1 << 20);
  return text ? *std::move(text) : "";
}

// The text of a string, and empty text for None or False. Nothing for any other value.
std::optional<std::string_view> TextOf(std::string_view value) {
  const size_t end = value.find_first_of("'\"") == 0 ? value.find(value[0], 1) : value.npos;
  if (end != value.npos) return value.substr(1, end - 1);
  value = Trim(value.substr(0, value.find_first_of("#)")));
  return value == "None" || value == "False" ? std::optional<std::string_view>("") : std::nullopt;
}

// Of a Python module's `name = ...`, `name: Type = ...` or, as TensorFlow has it, `('name', ...)`.
std::optional<std::string_view> AssignedText(std::string_view module, std::string_view name) {
  const std::string pair = Cat("('", name, "', ");
  if (const size_t at = module.find(pair); at != module.npos) {
    return TextOf(module.substr(at + pair.size()));
  }
  std::optional<std::string_view> text;
  if (module.starts_with("\xef\xbb\xbf")) module.remove_prefix(3);
  for (const std::string_view line : Words(module, "\r\n")) {
    const size_t equals = line.find('=');
    if (equals == line.npos || line.substr(0, line.find_first_of(" :=")) != name) continue;
    text = TextOf(Trim(line.substr(equals + 1)));
  }
  return text;
}

// "6.2" of HIP's "6.2.41133-dd7f95766", whose third number is not ROCm's.
std::string LeadingNumbers(std::string_view text, size_t most) {
  const std::optional<Version> version = Version::ParsePrefix(text);
  if (!version) return "";
  return Join(std::span(version->parts).first(std::min(version->size, most)), ".");
}

Build BuildOfValue(std::string_view platform, std::string_view value) {
  if (platform == "cuda") return {Vendor::kNvidia, LeadingNumbers(value, 2)};
  if (platform != "xpu") return {Vendor::kAmd, LeadingNumbers(value, platform == "hip" ? 2 : 3)};
  const uint64_t number = ParseUint(value).value_or(0);  // 20250301 is oneAPI 2025.3.1.
  if (value.size() != 8 || number == 0) return {Vendor::kIntel, LeadingNumbers(value, 3)};
  return {Vendor::kIntel, Cat(number / 10000, '.', number / 100 % 100, '.', number % 100)};
}

std::optional<Builds> BuildInFile(const PackageEntry& entry, std::string_view module) {
  for (const std::string& pair : entry.build_names) {
    const std::vector<std::string_view> name_and_platform = Split(pair, ':');
    const std::string_view value = AssignedText(module, name_and_platform[0]).value_or("");
    if (!value.empty()) return Builds{BuildOfValue(name_and_platform[1], value)};
  }
  // Before torch 2.6 only the version marks an XPU build.
  if (AssignedText(module, "__version__").value_or("").ends_with("+xpu"))
    return Builds{{Vendor::kIntel}};
  const auto is_assigned = [&](const std::string& name) {
    return AssignedText(module, name).has_value();
  };
  const bool is_for_cpu =
      !entry.cpu_names.empty() && std::ranges::all_of(entry.cpu_names, is_assigned);
  return is_for_cpu ? std::optional(Builds()) : std::nullopt;
}

// Sorted, each once, and with no version-less twin of one that has a version.
Builds Distinct(Builds builds) {
  std::ranges::sort(builds);
  Builds kept;
  for (Build& build : builds) {
    const bool replaces = !kept.empty() && kept.back().vendor == build.vendor &&
                          (kept.back().version.empty() || kept.back() == build);
    if (replaces) kept.pop_back();
    kept.push_back(std::move(build));
  }
  return kept;
}

Status AddLibraryBuilds(const FileTree& files, const std::string& path, Builds& builds) {
  const Result<ByteSource> file = files.Open(path);
  if (!file) return file.error();
  if (IsLinkerScript(*file)) return {};
  const Result<ElfFile> elf = ElfFile::From(*file);
  if (!elf) return elf.error().system_error == kOtherElfClass ? Status() : elf.error();
  const Result<Linkage> linkage = ReadLinkage(*elf);
  if (!linkage) return linkage.error();
  for (const std::string& soname : linkage->needed) {
    if (std::optional<Build> build = BuildOfDependency(soname)) builds.push_back(*std::move(build));
  }
  // The runtime may be linked statically.
  const Result<std::vector<ElfSection>> sections = elf->ReadSections();
  if (!sections) return sections.error();
  for (const ElfSection& section : *sections) {
    if (section.name == ".nv_fatbin") builds.push_back({Vendor::kNvidia});
    if (section.name == ".hip_fatbin") builds.push_back({Vendor::kAmd});
  }
  return {};
}

bool NamesPlatform(std::string_view name) {
  return std::ranges::any_of(Words(name, "/_-."), [](std::string_view word) {
    return std::ranges::count(Words("cuda nvidia rocm hip xpu vulkan opencl"), word) > 0;
  });
}

Result<Builds> LinkedBuilds(const FileTree& files, const Distribution& distribution) {
  const auto libraries = ListFiles(files, distribution, IsSharedLibraryName);
  if (!libraries) return libraries.error();
  Builds builds;
  for (const InstalledFile& library : *libraries) {
    if (Status read = AddLibraryBuilds(files, library.path, builds); !read) return read.error();
  }
  // Triton and CUDA's own bindings open the runtime by name.
  for (const InstalledFile& library : *libraries) {
    if (!builds.empty() || !NamesPlatform(library.name)) continue;
    return Error{Cat(distribution.Label(), " links no GPU runtime, but ", Quoted(library.name),
                     " may load one")};
  }
  builds = Distinct(std::move(builds));
  if (builds != Builds{{Vendor::kNvidia}}) return builds;
  // With its runtime linked in, the wheels that it asks for may tell, as nvidia-cublas-cu12 does.
  Builds required;
  for (const std::string& line : distribution.requirements) {
    const std::string name = NormalizePackageName(line.substr(0, line.find_first_of(" [(<>=!~@;")));
    const Builds of_name =
        name.starts_with("nvidia-") ? BuildOfName(name).value_or(Builds()) : Builds();
    required.insert(required.end(), of_name.begin(), of_name.end());
  }
  required = Distinct(std::move(required));
  return required.size() == 1 ? required : builds;
}

Result<Builds> PluginBuilds(const SoftwareEnvironment& software, const PythonPath& path,
                            const PackageEntry& entry) {
  const auto plugins = ListDistributions(software, path, entry.plugins);
  if (!plugins) return plugins.error();
  Builds builds;
  for (const Distribution& plugin : *plugins) {
    for (Build& build : BuildOfName(plugin.name).value_or(Builds()))
      builds.push_back(std::move(build));
  }
  return Distinct(std::move(builds));
}

}  // namespace

std::optional<Builds> DeclaredBuilds(const SoftwareEnvironment& software,
                                     const Distribution& distribution) {
  const auto catalog = software.catalog();
  const PackageEntry* entry = catalog->EntryOf(distribution.name);
  std::optional<Builds> builds;
  if (entry != nullptr && !entry->build_file.empty()) {
    builds = BuildInFile(*entry, ReadOwnFile(software.files(), distribution, entry->build_file));
  }
  if (!builds) builds = BuildOfRelease(distribution.name, distribution.version);
  if (builds) return builds;
  // On PyPI a version has no local part, but the module's own may.
  const std::string module =
      ReadOwnFile(software.files(), distribution, UsualModuleOf(distribution) + "/version.py");
  return BuildOfVersion(AssignedText(module, "__version__").value_or(""));
}

std::string BuildVariable(const FileTree& files, const Distribution& distribution,
                          const PackageEntry& entry, std::string_view name) {
  const std::string module = ReadOwnFile(files, distribution, entry.build_file);
  return std::string(AssignedText(module, name).value_or(""));
}

Result<Builds> ReadBuilds(const SoftwareEnvironment& software, const PythonPath& path,
                          const Distribution& distribution) {
  if (std::optional<Builds> declared = DeclaredBuilds(software, distribution))
    return *std::move(declared);
  const auto catalog = software.catalog();
  const PackageEntry* entry = catalog->EntryOf(distribution.name);
  if (entry != nullptr && MatchesAny(entry->fronts, distribution.name)) {
    Result<Builds> plugins = PluginBuilds(software, path, *entry);
    if (!plugins || !plugins->empty()) return plugins;
  }
  if (software.is_assumed)
    return Error{"it is assumed with no build; end its version in +cu130, say"};
  Result<Builds> linked = LinkedBuilds(software.files(), distribution);
  if (linked && linked->empty() && entry != nullptr && !entry->cpu_names.empty()) {
    return Error{
        Cat(distribution.Label(), " has no ", entry->build_file, " that states its build")};
  }
  return linked;
}

}  // namespace capsd
