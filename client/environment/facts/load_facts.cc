// Whether the loader would find every library that a framework needs, and could link them.
#include <algorithm>

#include "client/environment/cache/variables_key.h"
#include "client/environment/facts/fact_fields.h"
#include "client/environment/facts/providers.h"
#include "client/environment/frameworks/job_libraries.h"
#include "client/environment/frameworks/symbol_tables.h"
#include "client/environment/packages/installed_packages.h"
#include "client/environment/software/job_process.h"
#include "common/visibility/variables.h"

namespace capsd {
namespace {

// Why libraries that are all found would not load. Empty if nothing is known against them.
std::string FindMismatch(const FileTree& files, const JobLibraries& libraries,
                         const PythonPath& path) {
  const std::vector<const SimulatedLibrary*> loaded = libraries.Loaded();
  std::string foreign;
  bool has_own = false;
  for (const SimulatedLibrary* library : loaded) {
    // The file is no longer what this process has loaded.
    if (library->found && library->found->origin == LibraryOrigin::kReplaced) return "";
    if (IsForAnotherPython(path, library->name)) {
      foreign = library->name;
    } else if (MatchesAny({"*.abi3.so", "*.cpython-*"}, library->name)) {
      has_own = true;
    }
  }
  if (!foreign.empty() && !has_own) return foreign + " is for another release of Python";
  const std::optional<UnmetNeed> need = SymbolTables(files).FindUnmetQuickly(loaded);
  if (!need) return "";
  return Cat(SonameOf(*need->user), " needs ", need->what, ", which ",
             need->provider->found.value_or(FoundLibrary()).path, " lacks");
}

// The fields of the fact.
std::vector<std::string> JudgeLoads(const SoftwareEnvironment& software, const Process& process,
                                    const PackageEntry& framework, const Distribution& installed,
                                    const PythonPath& path) {
  const std::string examined(kExaminedPayload);
  const auto gone = [](const std::string& file) -> std::vector<std::string> {
    return {"no", "", Cat(file, " was installed, and is gone")};
  };
  if (const auto lost = FindLostFile(software.files(), installed, framework.essential)) {
    return gone(*lost);
  }
  if (const auto lost = FindLostModule(software.files(), path, installed)) return gone(*lost);
  // JAX's plug-in does not require the packages that a job imports.
  for (const std::string& name : framework.fronts) {
    const auto front = FindDistribution(software, path, name);
    if (!front) return {"unknown", examined, front.error().message};
    if (!*front) return {"no", "", name + " is not installed"};
    if (const auto lost = FindLostModule(software.files(), path, **front)) return gone(*lost);
  }
  const std::vector<UnmetPin> unmet =
      FindUnmetPins(software, path, installed, ItemsFor(framework.enforces, installed.version));
  for (const auto& [pin, version, doubt, lost] : unmet) {
    if (!doubt.empty()) continue;
    if (!lost.empty()) return gone(lost);
    return {"no", "",
            Cat(installed.Label(), " needs ", Printable(pin.name + pin.specifiers), ", and ",
                version.empty() ? "none" : Printable(version), " is installed")};
  }
  JobLibraries libraries(software, process);
  const auto imported = libraries.Import(framework, path);
  if (!imported) return {"unknown", examined, imported.error().message};
  if (const std::vector<const SimulatedLibrary*> missing = libraries.Missing(); !missing.empty()) {
    const std::optional<FoundLibrary>& refused = missing[0]->found;
    return {"no", "",
            refused ? "the loader would fail on " + refused->problem
                    : "the loader would not find " + missing[0]->name};
  }
  for (const SimulatedLibrary& library : libraries.history().libraries()) {
    if (!library.found || library.found->doubt.empty() || IsDriverLibrary(library.name)) continue;
    return {
        "unknown", examined,
        Cat("the loader's choice of ", library.name, " cannot be told: ", library.found->doubt)};
  }
  const std::string mismatch = FindMismatch(software.files(), libraries, path);
  if (mismatch.empty() && !unmet.empty()) return {"unknown", examined, unmet[0].doubt};
  return {mismatch.empty() ? "yes" : "no", "", mismatch};
}

// All that the search depends on but files. Python's own modules are no answer to any search.
std::string LoadsKey(const SoftwareEnvironment& software, const Process& process,
                     const std::string& name, const PythonPath& path) {
  std::vector<std::string> fields = {"loads of " + name,
                                     path.interpreter,
                                     process.program.path,
                                     Join(path.entries, ":"),
                                     Join(process.library_path, ":"),
                                     process.doubt};
  for (const LoadedObject& object : process.loaded) {
    if (object.soname.starts_with("lib")) fields.push_back(object.path);
  }
  return JoinFields(fields) + VariablesKey(software.variables, [](std::string_view variable) {
           return !IsVisibilityVariable(variable);
         });
}

}  // namespace

Status LookUpLoad(const SoftwareEnvironment& software, JobFact& fact) {
  const std::string& name = fact.key.keys[0];
  const auto catalog = software.catalog();
  const PackageEntry* framework = catalog->FindPredicted(name);
  if (framework == nullptr) {
    return LeaveUnknown({"the catalog does not say which libraries it loads"}, fact);
  }
  const Result<PythonPath> path = FindPythonPath(software);
  if (!path) return LeaveUnknown(path.error(), fact);
  std::optional<Distribution> installed;
  for (const std::string& each : framework->predicted) {
    auto found = FindDistribution(software, *path, each);
    if (!found && !path->MayBeElsewhere(each)) fact.payload = kExaminedPayload;
    if (!found) return LeaveUnknown(found.error(), fact);
    if (!installed) installed = *std::move(found);
  }
  if (!installed) {
    fact = {fact.key, Truth::kNo, "", framework->missing};
    return {};
  }
  if (!HasFilesToExamine(software, *installed)) {
    return LeaveUnknown({Cat("the files of ", installed->Label(), " are not known")}, fact);
  }
  const Process process = ProcessOf(software, path->interpreter);
  const Result<std::string> kept = software.Keep(
      {LoadsKey(software, process, name, *path)},
      [&](const SoftwareEnvironment& recorded) -> Result<CacheValue> {
        return CacheValue{JoinFields(JudgeLoads(recorded, process, *framework, *installed, *path))};
      });
  if (!kept) return LeaveUnknown(kept.error(), fact);
  ReadFact(SplitFields(*kept), fact);
  return {};
}

}  // namespace capsd
