// A package that cannot be read, is shadowed, lacks its compiled part, or has that for another
// Python or NumPy.
#include <algorithm>
#include <cstring>
#include <set>

#include "client/doctor/findings.h"
#include "client/doctor/remedies.h"
#include "common/base/text.h"
#include "common/model/package_name.h"
#include "common/model/package_version.h"

namespace capsd::doctor {
namespace {

// Another package may bring in one that this job never imports.
Severity SeverityIfItFails(const Software& in, const Package& package) {
  const bool is_chosen =
      package.role == Package::Role::kFramework || !in.installed.IsRequired(package);
  return is_chosen ? Severity::kError : Severity::kWarning;
}

void CheckReadable(const Software& in, const Package& package, Report& report) {
  // conda's and the system's Python-only packages often come with no list of files.
  const bool may_matter = package.role != Package::Role::kOther || !package.libraries.empty();
  if (package.unreadable.empty() || (!may_matter && package.distribution.doubt.empty())) return;
  report.Add(
      {.id = kCannotTell,
       .severity = Severity::kWarning,
       .subject = package.name(),
       .message = Cat("the files of ", package.Label(), " cannot all be read"),
       .detail = package.unreadable,
       .remedy = package.distribution.doubt.empty()
                     ? Reinstall(in, package)
                     : Cat("Uninstall ", package.name(), " until none of its metadata is left in ",
                           package.distribution.root, ", then install it again.")});
}

// Of the package itself, and of those that its import is known to need.
void CheckEssential(const Software& in, const Package& package, Report& report) {
  std::vector<const Package*> needed = {&package};
  for (const Pin& pin : package.pins) {
    if (pin.certain && MatchesAny(package.Items(&PackageEntry::enforces), pin.name))
      needed.push_back(in.installed.Find(pin.name));
  }
  for (const Package* each : needed) {
    if (each == nullptr || report.Has("file-missing", each->name())) continue;
    auto lost = FindLostFile(in.files(), each->distribution, each->Items(&PackageEntry::essential));
    if (!lost) lost = FindLostModule(in.files(), in.installed.path, each->distribution);
    if (!lost) continue;
    report.Add({.id = "file-missing",
                .severity = SeverityIfItFails(in, package),
                .subject = each->name(),
                .message = Cat(each->Label(), " has lost a file that its import needs"),
                .detail = Cat(*lost, " was installed, and is gone."),
                .remedy = Reinstall(in, *each)});
  }
}

void CheckShadow(const Software& in, const Package& package, Report& report) {
  std::set<std::string> modules = {UsualModuleOf(package.distribution)};
  for (const PackageLibrary& library : package.libraries) {
    modules.emplace(Split(library.file.name, '/')[0]);
  }
  for (const std::string& module : modules) {
    const auto shadow = FindShadow(in.files(), in.installed.path, package.distribution, module);
    if (!shadow) continue;
    return report.Add(
        {.id = "package-shadowed",
         .severity = SeverityIfItFails(in, package),
         .subject = package.name(),
         .message = Cat("Python imports ", *shadow, " in place of ", package.Label()),
         .detail = Cat("It comes before ", package.distribution.root, " on the path."),
         .remedy = "Start the job in another directory, take that one off PYTHONPATH, or rename or "
                   "remove what is there."});
  }
}

void CheckPython(const Software& in, const Package& package, Report& report) {
  const PackageLibrary* foreign = nullptr;
  for (const PackageLibrary& library : package.libraries) {
    if (IsForAnotherPython(in.installed.path, library.file.name)) {
      if (foreign == nullptr) foreign = &library;
    } else if (MatchesAny({"*.abi3.so", "*.cpython-*"}, library.file.name)) {
      return;
    }
  }
  if (foreign == nullptr) return;
  // An extension's file may be opened by its path, whatever that is called.
  report.Add({.id = "other-python",
              .severity =
                  package.role == Package::Role::kFramework ? Severity::kError : Severity::kWarning,
              .subject = package.name(),
              .message = Cat(package.Label(), " was built for another release of Python"),
              .detail = Cat("This one does not import ", foreign->file.path, '.'),
              .remedy = Reinstall(in, package,
                                  "Use that Python, or take its packages off PYTHONPATH and "
                                  "install this one for the present Python")});
}

void CheckNative(const Software& in, const Package& package, Report& report) {
  const Package* torch = in.installed.Find("torch");
  const Build* build = torch != nullptr ? torch->BuildFor(Vendor::kNvidia) : nullptr;
  if (build == nullptr || !package.unreadable.empty()) return;
  for (const std::string& pair : package.Items(&PackageEntry::build_variables)) {
    if (in.software.variables.GetNonEmpty(Split(pair, ':')[1])) return;
  }
  for (const std::string& pattern : FillIn(package, &PackageEntry::native, build->version)) {
    const auto matches = [&](const PackageLibrary& each) {
      return MatchesAny({pattern}, each.file.name);
    };
    if (std::ranges::any_of(package.libraries, matches)) continue;
    return report.Add(
        {.id = "library-missing",
         .severity = SeverityIfItFails(in, package),
         .subject = package.name(),
         .message = Cat(package.Label(), " has no compiled kernels for CUDA ", build->version),
         .detail = Cat("None of its files is ", pattern, '.'),
         .remedy = MatchTorch(in, package, *torch),
         .only_with = Vendor::kNvidia});
  }
}

// NumPy 1's headers look for its C interface under one name; NumPy 2's try a new name first.
bool IsForNumpy1(const FileTree& files, const std::string& path) {
  constexpr uint64_t kLargestConstants = 32 << 20;
  const Result<ElfFile> file = ElfFile::Open(files, path);
  const auto found = file ? file->FindSection(".rodata") : file.error();
  const std::optional<ElfSection> section = found ? *found : std::nullopt;
  if (!section || section->header.sh_size > kLargestConstants) return false;
  const auto text = file->bytes().Read(section->header.sh_offset, section->header.sh_size);
  const auto has = [&](std::string_view name) {
    return ::memmem(text->data(), text->size(), name.data(), name.size()) != nullptr;
  };
  return text && has("numpy.core._multiarray_umath") && has("_ARRAY_API not found") &&
         !has("numpy._core");
}

void CheckNumpy(const Software& in, const Package& package, Report& report) {
  const Package* numpy = in.installed.Find("numpy");
  if (numpy == nullptr || MeetsSpecifiers(numpy->distribution.version, ">=2") != true) return;
  for (const PackageLibrary& library : package.libraries) {
    const bool is_module = !library.FileName().starts_with("lib");
    if (!is_module && library.FileName().find("python") == std::string::npos) continue;
    if (!IsForNumpy1(in.files(), library.file.path)) continue;
    return report.Add(
        {.id = "other-numpy",
         .severity = is_module ? SeverityIfItFails(in, package) : Severity::kWarning,
         .subject = package.name(),
         .message = Cat(package.Label(), " was built for NumPy 1, and cannot use ", numpy->Label()),
         .detail = Cat(library.file.name, " fails with \"_ARRAY_API not found\"."),
         .remedy = Change(in, *numpy, Cat("Upgrade ", package.name(), ", or go back to NumPy 1"),
                          Install(in, {"numpy<2"}))});
  }
}

}  // namespace

void CheckInstalls(const Software& in, Report& report) {
  for (const std::string& name : in.installed.path.elsewhere) {
    if (in.installed.Find(NormalizePackageName(name)) != nullptr) continue;
    const std::string what = name == "*" ? "any package" : name;
    const std::string where = " in an archive, or by a finder of its own";
    if (name != "*" && in.catalog().EntryOf(NormalizePackageName(name)) == nullptr) {
      report.unchecked.push_back(Cat(what, ", which Python finds", where));
      continue;
    }
    report.Add({.id = kCannotTell,
                .severity = Severity::kWarning,
                .subject = name == "*" ? "" : name,
                .message = Cat("Python may find ", what, where, ", where capsd cannot read it"),
                .remedy = "Install it into a directory, or take the archive off the path."});
  }
  for (const Package& package : in.installed.packages) {
    if (!package.UsesGpu()) continue;
    CheckReadable(in, package, report);
    if (package.role == Package::Role::kVendorLibrary) continue;
    if (package.role == Package::Role::kFramework && !package.builds &&
        package.unreadable.empty()) {
      report.unchecked.push_back(Cat("which GPUs ", package.Label(), " is built for"));
    }
    for (const auto check : {CheckEssential, CheckShadow, CheckPython, CheckNative, CheckNumpy})
      check(in, package, report);
  }
}

}  // namespace capsd::doctor
