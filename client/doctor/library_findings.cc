// A library that a framework does not find or cannot link.
#include <algorithm>
#include <set>

#include "client/doctor/findings.h"
#include "client/doctor/remedies.h"
#include "client/environment/code/tensile.h"
#include "client/environment/files/glob.h"
#include "common/base/text.h"

namespace capsd::doctor {
namespace {

bool IsNotPythons(const SymbolTable::Import& symbol) { return symbol.name.find("Py") > 1; }

class LibraryCheck {
 public:
  LibraryCheck(const Software& in, const Package& framework, JobLibraries& loads,
               const Imports& earlier, SymbolTables& tables, Report& report)
      : in_(in),
        framework_(framework),
        loads_(loads),
        earlier_(earlier),
        tables_(tables),
        report_(report) {}

  void Run() {
    const size_t before = report_.findings.size();
    CheckPresent();
    // Before cuDNN's parts join them, which are bound lazily.
    const std::vector<const SimulatedLibrary*> linked = loads_.Loaded();
    const bool judged_all = CheckLibraryCopies(in_, framework_, loads_, tables_, report_);
    ListKernelLibraries();
    const auto is_error = [](const Finding& finding) {
      return finding.severity == Severity::kError;
    };
    if (linked.empty() || report_.Has(kCannotTell, framework_.name()) ||
        report_.Has("library-missing", framework_.name()) ||
        std::ranges::any_of(std::span(report_.findings).subspan(before), is_error) || !judged_all) {
      return;
    }
    CheckSymbols(linked);
  }

 private:
  // Whether `import torch` loads them. Its last load, libcaffe2_nvrtc, waits until it compiles.
  bool ComeWithTorch(std::vector<std::string_view> names) const {
    const auto torch = earlier_.find("torch");
    if (torch == earlier_.end()) return false;
    for (const SimulatedLibrary& library : torch->second.libraries()) {
      if (SonameOf(library) == "libcaffe2_nvrtc.so") break;
      if (WouldLoad(library)) std::erase(names, SonameOf(library));
    }
    return names.empty();
  }

  void CheckPresent() {
    std::vector<std::string_view> missing;
    const Package* damaged = nullptr;
    std::set<std::string> folders;  // Of copies that are whole, where the loader does not look.
    size_t off_path = 0;
    for (const SimulatedLibrary* library : loads_.Missing()) {
      missing.push_back(library->found ? library->found->problem : library->name);
      for (const auto& [package, file] : in_.installed.CopiesOf(library->name)) {
        const auto copy = InspectLibrary(in_.files(), file->path, LibraryOrigin::kPath);
        if (!copy || !copy->problem.empty()) {
          damaged = package;
        } else if (!library->found) {
          folders.insert(file->path.substr(0, file->path.rfind('/')));
          ++off_path;
          break;
        }
      }
    }
    if (missing.empty() || report_.Has(kCannotTell, framework_.name())) return;
    const bool is_torch = framework_.name() == "torch";  // The others import without them.
    Finding finding = {.id = "library-missing",
                       .subject = framework_.name(),
                       .message = Cat(framework_.Label(), " cannot load ", Join(missing, ", ")),
                       .detail = is_torch ? "" : "So it cannot use a GPU.",
                       .only_with = is_torch ? std::nullopt : std::optional(Vendor::kNvidia)};
    const std::string& hint = framework_.entry->hint;
    const Build* build = framework_.BuildFor(Vendor::kNvidia);
    if (!is_torch && build == nullptr) return;
    const auto wheels =
        FillIn(framework_, &PackageEntry::install, build != nullptr ? build->version : "");
    if (damaged != nullptr) {
      finding.detail = Cat("The copy that ", damaged->Label(), " installed is gone or damaged.");
      finding.remedy = Reinstall(in_, *damaged, "Put it back");
    } else if (off_path == missing.size()) {
      // A program can load them by hand first.
      if (!is_torch) finding.severity = Severity::kWarning;
      if (framework_.Checks("loader-only") && ComeWithTorch(missing))
        finding.severity = Severity::kNote;
      finding.detail =
          hint.empty() ? "Its wheels are installed, where the loader does not look." : hint;
      finding.remedy = Cat("Put them on the library path:  export LD_LIBRARY_PATH=",
                           ShellWord(Join(folders, ":")), "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
    } else if (!wheels.empty()) {
      finding.remedy =
          Change(in_, framework_,
                 Cat(hint, hint.empty() ? "" : " ",
                     "Put their directory on LD_LIBRARY_PATH, or install NVIDIA's wheels"),
                 Install(in_, wheels));
    } else if (!is_torch && std::ranges::none_of(framework_.pins, [](const Pin& pin) {
                 return pin.name.starts_with("nvidia");
               })) {
      finding.remedy =
          Cat("Install those libraries and put their directory on LD_LIBRARY_PATH, or a build of ",
              framework_.entry->Title(), " for the CUDA and cuDNN that you have.");
    } else {
      finding.remedy = Cat("Install ", framework_.name(),
                           " again with its dependencies, or install those libraries and put their "
                           "directory on LD_LIBRARY_PATH.");
    }
    report_.Add(std::move(finding));
  }

  void CheckSymbols(const std::vector<const SimulatedLibrary*>& linked) {
    std::vector<const SimulatedLibrary*> scope = linked;
    for (const LoadedObject& preload : in_.process.loaded)
      scope.push_back(&loads_.history().Load(preload.soname));
    for (const SimulatedLibrary* library : linked) {
      // All that torch's libraries can reach is known. Others count on what was loaded globally.
      const bool is_whole = framework_.name() == "torch" &&
                            std::ranges::none_of(library->linkage.needed, IsDriverLibrary);
      const std::optional<UnmetNeed> need =
          tables_.FindUnmet(*library, scope, is_whole ? IsNotPythons : HasVersion);
      if (need) return report_.Add(ExplainUnmet(in_, framework_, *need));
    }
    report_.sound.push_back(
        Cat(framework_.Label(), " finds the ", linked.size(),
            " libraries that it loads, and they have the symbols that it needs"));
  }

  // Those whose kernels CheckKernelLibraries holds against the chip, besides the watched ones.
  void ListKernelLibraries() {
    for (const PackageEntry& entry : in_.catalog().packages()) {
      if (entry.role != "vendor-library" || entry.libraries.empty()) continue;
      std::string path;
      for (const PackageLibrary& own : framework_.libraries) {
        if (MatchesAny(entry.libraries, std::string(own.FileName()))) path = own.file.path;
      }
      for (const SimulatedLibrary* library : loads_.Loaded()) {
        if (library->found && MatchesAny(entry.libraries, std::string(SonameOf(*library))))
          path = library->found->path;
      }
      GpuCode code;
      ApplyTensileFolder(in_.files(), path, in_.software.variables, /*alone=*/false, code);
      std::vector<std::string> chips;
      for (const TargetCount& count : code.CountTargets()) chips.push_back(count.target);
      if (!chips.empty())
        report_.libraries.push_back(
            {framework_.name(), entry.Title(), "", path, Join(chips, ", ")});
    }
    // NVRTC's own name has only the major version; that of the part beside it has the minor too.
    for (const SimulatedLibrary* library : loads_.Loaded()) {
      const std::string_view soname = SonameOf(*library);
      if (framework_.name() != "torch" || !library->found || !soname.starts_with("libnvrtc.so."))
        continue;
      const std::string& path = library->found->path;
      const auto parts = Glob(in_.files(), path.substr(0, path.rfind('/')),
                              Cat("libnvrtc-builtins", soname.substr(8), ".*"));
      if (parts.empty()) continue;
      return report_.libraries.push_back(
          {framework_.name(), "NVRTC", parts[0].substr(parts[0].rfind(".so.") + 4), path});
    }
  }

  const Software& in_;
  const Package& framework_;
  JobLibraries& loads_;
  const Imports& earlier_;
  SymbolTables& tables_;
  Report& report_;
};

void ExplainUnpredicted(const Software& in, const PackageEntry& entry, const Error& error,
                        Report& report) {
  std::vector<const Package*> builds;
  for (const std::string& name : entry.predicted) {
    if (const Package* package = in.installed.Find(name)) builds.push_back(package);
  }
  if (builds.size() > 1 && !report.Has("library-overwritten", builds[0]->name()) &&
      !report.Has("library-overwritten", builds[1]->name())) {
    report.Add(
        {.id = "version-mismatch",
         .severity = Severity::kWarning,
         .subject = builds[0]->name(),
         .message = Cat(builds[0]->Label(), " and ", builds[1]->Label(), " are both installed"),
         .remedy = Cat("Uninstall both, then install the one build of ", entry.Title(),
                       " that you want.")});
  }
  report.unchecked.push_back(Cat("the libraries that ", entry.Title(), " opens: ", error.message));
}

// A release from before the package had a search of its own leaves that to the loader.
PackageEntry ForInstalledRelease(const Software& in, PackageEntry entry) {
  for (const std::string& name : entry.predicted) {
    const Package* package = in.installed.Find(name);
    if (package != nullptr && package->Checks("loader-only")) entry.load_rule.clear();
  }
  return entry;
}

}  // namespace

Imports CheckLibraries(const Software& in, SymbolTables& tables, Report& report) {
  Imports imports;
  for (const PackageEntry& entry : in.catalog().packages()) {
    if (entry.role != "framework" || entry.predicted.empty()) continue;
    JobLibraries loads(in.software, in.process);
    const auto imported = loads.Import(ForInstalledRelease(in, entry), in.installed.path);
    const auto is_it = [&](const Package& each) {
      return MatchesAny(entry.distributions, each.name());
    };
    if (!imported && std::ranges::any_of(in.installed.packages, is_it))
      ExplainUnpredicted(in, entry, imported.error(), report);
    const std::optional<Distribution> found = imported ? *imported : std::nullopt;
    const Package* framework = found ? in.installed.Find(found->name) : nullptr;
    if (framework == nullptr) continue;
    LibraryCheck(in, *framework, loads, imports, tables, report).Run();
    imports.emplace(framework->name(), loads.history());
  }
  return imports;
}

}  // namespace capsd::doctor
