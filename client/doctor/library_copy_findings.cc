// A cuDNN, NCCL, cuBLAS or nvJitLink that is too old, mixed, or shadows the wheel's.
#include <algorithm>

#include "client/doctor/findings.h"
#include "client/doctor/remedies.h"
#include "common/base/text.h"
#include "common/runtime/runtime_words.h"

namespace capsd::doctor {
namespace {

std::string Text(const Version& version) {
  return Join(std::span(version.parts).first(version.size), ".");
}

std::string Titled(std::string_view title, const Version& version) {
  return Cat(title, version.size > 0 ? " " : "", Text(version));
}

bool IsKnown(const LibraryCopy& copy) {
  return copy.file && copy.file->doubt.empty() && copy.file->problem.empty();
}

class CopyCheck {
 public:
  CopyCheck(const Software& in, const Package& framework, JobLibraries& loads, SymbolTables& tables,
            Report& report)
      : in_(in), framework_(framework), loads_(loads), tables_(tables), report_(report) {}

  // Whether it could judge them all, as it cannot where one wheel overwrote another.
  bool CheckCopies() {
    bool judged_all = true;
    std::vector<std::string> sound;
    for (const WatchedLibrary& watched : kWatchedLibraries) {
      std::optional<JobLibrary> library = loads_.Find(watched.stem);
      if (!library || !library->file || !IsKnown(*library)) continue;
      report_.libraries.push_back({framework_.name(), std::string(watched.title),
                                   Text(library->ReportedVersion()), library->file->path});
      if (WasOverwritten(*library)) {
        judged_all = false;
        continue;
      }
      // A release whose wheel has no such part never asks the system for one.
      std::erase_if(library->parts, [&](const LibraryCopy& part) {
        return WheelOf(*library) != nullptr && WheelOf(part) == nullptr && part.file &&
               part.file->origin != LibraryOrigin::kLibraryPath;
      });
      if (std::optional<Finding> finding = Judge(watched, *library)) {
        finding->subject = watched.title;
        report_.Add(*std::move(finding));
      } else {
        sound.push_back(Titled(watched.title, library->ReportedVersion()));
      }
    }
    if (!sound.empty())
      report_.sound.push_back(Cat(framework_.name(), " loads ", Join(sound, ", ")));
    return judged_all;
  }

  // XLA refuses a cuDNN of a lower minor version than it was built with, which is the one that the
  // framework's extra pins. A mere minimum may be another.
  void CheckPinnedCudnn() {
    for (const std::string& line : framework_.distribution.requirements) {
      const size_t equals = line.substr(0, line.find(';')).find("==");
      if (!line.starts_with("nvidia-cudnn") || equals == line.npos) continue;
      const std::optional<Version> built = Version::ParsePrefix(line.substr(equals + 2));
      const std::optional<JobLibrary> library = loads_.Find("libcudnn.so");
      if (!built || !library || !library->file || !IsKnown(*library)) return;
      const Version& found = library->ReportedVersion();
      if (found.size < 2 || found.parts[0] != built->parts[0] || found.parts[1] >= built->parts[1])
        return;
      const RuntimeLibrary place = {.path = library->file->path, .origin = library->file->origin};
      const std::string pin = Cat(Words(line, " (=")[0], "==", Text(*built));
      const bool is_stray =
          place.origin == LibraryOrigin::kLibraryPath || place.origin == LibraryOrigin::kPreloaded;
      return report_.Add({.id = "library-too-old",
                          .subject = framework_.name(),
                          .message = Cat(framework_.Label(), " would load ", Titled("cuDNN", found),
                                         " from ", DescribeLibrary(place)),
                          .detail = Cat("It was built with ", built->parts[0], '.', built->parts[1],
                                        ", and refuses an older one."),
                          .remedy = Cat("Give it ", pin, " or a later ", built->parts[0], ".x",
                                        is_stray ? ", and " + HowToPassOver(place) : "", '.'),
                          .only_with = Vendor::kNvidia});
    }
  }

 private:
  bool WasOverwritten(const JobLibrary& library) const {
    return std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      return finding.id == "library-overwritten" && finding.severity == Severity::kError &&
             std::ranges::any_of(in_.installed.CopiesOf(library.name), [&](const auto& copy) {
               return copy.package->name() == finding.subject;
             });
    });
  }

  // The package whose copy the framework was meant to load. A torch that a container's maker or
  // conda built is meant to load the system's, whatever wheels lie beside it.
  const Package* WheelOf(const LibraryCopy& copy) const {
    const bool uses_wheels =
        !framework_.Checks("required-wheels") ||
        std::ranges::any_of(framework_.distribution.requirements, [](const std::string& line) {
          return line.starts_with("nvidia") || line.starts_with("cuda-toolkit");
        });
    for (const auto& [package, file] : in_.installed.CopiesOf(copy.name)) {
      if (package == &framework_ ||
          (uses_wheels && package->role == Package::Role::kVendorLibrary)) {
        return package;
      }
    }
    return nullptr;
  }

  bool IsForeign(const LibraryCopy& copy) const {
    if (!copy.file || !IsKnown(copy) || WheelOf(copy) == nullptr) return false;
    const Result<std::string> loaded = in_.files().Resolve(copy.file->path);
    return loaded && std::ranges::count(WheelFiles(copy), *loaded) == 0;
  }

  // The real paths of the installed copies that are still there.
  std::vector<std::string> WheelFiles(const LibraryCopy& copy) const {
    std::vector<std::string> paths;
    for (const auto& [package, file] : in_.installed.CopiesOf(copy.name)) {
      if (Result<std::string> path = in_.files().Resolve(file->path))
        paths.push_back(*std::move(path));
    }
    return paths;
  }

  // A symbol of this library that another needs, and that nothing loaded defines.
  std::string MissingSymbol(const WatchedLibrary& watched, const JobLibrary& library) const {
    const auto is_part = [&](const std::string& name) {
      return name == library.name ||
             std::ranges::count(library.parts, name, &LibraryCopy::name) > 0;
    };
    const std::vector<const SimulatedLibrary*> loaded = loads_.Loaded();
    for (const SimulatedLibrary* user : loaded) {
      if (std::ranges::none_of(user->linkage.needed, is_part)) continue;
      const std::string soname(SonameOf(*user));
      if (soname.starts_with("libcudnn_") && !is_part(soname)) continue;
      const auto symbols = tables_.Undefined(*user, loaded, watched.owns);
      if (!symbols.empty()) return Cat(soname, " needs ", symbols[0].name, ", which it lacks.");
    }
    return "";
  }

  // torch refuses a cuDNN of another major version, or of a lower minor, than it was built with;
  // and it pins that one.
  std::string TooOldCudnn(const JobLibrary& library) const {
    const Package* wheel = WheelOf(library);
    const Version& found = library.ReportedVersion();
    if (framework_.name() != "torch" || wheel == nullptr || found.size < 2) return "";
    const std::string pin = framework_.Requirement(wheel->name()).value_or("");
    const size_t equals = pin.find("==");
    const auto built = MajorMinor::Parse(equals != pin.npos     ? pin.substr(equals + 2)
                                         : wheel != &framework_ ? wheel->distribution.version
                                                                : "");
    if (!built || (found.parts[0] == built->major && found.parts[1] >= built->minor)) return "";
    return Cat("It was built with ", built->Text(), ", and refuses an older one.");
  }

  std::optional<Finding> Judge(const WatchedLibrary& watched, const JobLibrary& library) const {
    for (const LibraryCopy& part : library.parts) {
      const Package* wheel = WheelOf(part);
      if (wheel == nullptr || (part.file && part.file->problem.empty())) continue;
      if (report_.Has("library-missing", framework_.name())) break;
      return Finding{.id = "library-missing",
                     .message = Cat(framework_.Label(), " cannot load ",
                                    part.file ? part.file->problem : part.name),
                     .remedy = Reinstall(in_, *wheel, "Put it back")};
    }
    const LibraryCopy* foreign = IsForeign(library) ? &library : nullptr;
    for (const LibraryCopy& part : library.parts) {
      if (foreign == nullptr && IsForeign(part)) foreign = &part;
    }
    const LibraryCopy* mismatched = library.MismatchedPart();
    const bool is_cudnn = watched.title == "cuDNN";
    std::string fault = MissingSymbol(watched, library);
    if (fault.empty() && is_cudnn) fault = TooOldCudnn(library);
    if (foreign == nullptr && mismatched == nullptr && fault.empty()) return std::nullopt;

    const LibraryCopy& culprit = foreign != nullptr      ? *foreign
                                 : mismatched != nullptr ? *mismatched
                                                         : library;
    const FoundLibrary file = culprit.file.value_or(FoundLibrary());
    const RuntimeLibrary place = {.path = file.path, .origin = file.origin};
    const Package* wheel = WheelOf(culprit);
    Finding finding = {
        .severity = fault.empty() ? Severity::kWarning : Severity::kError,
        .message = Cat(framework_.Label(), " would load ", Titled(watched.title, culprit.version),
                       " from ", DescribeLibrary(place)),
        .detail = fault};
    if (mismatched != nullptr) {
      finding.id = "library-mixed";
      finding.message =
          Cat(framework_.Label(), " would load parts of two versions of ", watched.title);
      finding.detail =
          Cat(library.file.value_or(FoundLibrary()).path, " is ", Text(library.version), ", but ",
              mismatched->file.value_or(FoundLibrary()).path, " is ", Text(mismatched->version),
              '.', fault.empty() ? "" : " ", fault);
      if (is_cudnn) finding.severity = Severity::kError;  // Its parts check each other's version.
    } else if (foreign != nullptr) {
      finding.id = "library-shadowed";
      finding.message += Cat(", not from ", wheel->Label());
      const auto own = Version::ParsePrefix(wheel->distribution.version);
      const bool same = own && culprit.version.size >= 3 &&
                        std::ranges::equal(std::span(own->parts).first(3),
                                           std::span(culprit.version.parts).first(3));
      if (same && fault.empty()) finding.severity = Severity::kNote;
    } else {
      finding.id = "library-too-old";
    }
    if (foreign != nullptr && WheelFiles(*foreign).empty()) {
      finding.id = "library-missing";
      finding.severity = std::min(finding.severity, Severity::kWarning);
      finding.remedy = Reinstall(in_, *wheel, "The wheel's copy is gone. Put it back");
      return finding;
    }
    finding.remedy =
        Remedy(watched, foreign != nullptr || wheel == nullptr ? &place : nullptr, wheel);
    return finding;
  }

  std::string Remedy(const WatchedLibrary& watched, const RuntimeLibrary* stray,
                     const Package* wheel) const {
    if (stray != nullptr && wheel != nullptr) return Sentence(HowToPassOver(*stray));
    if (stray != nullptr) {
      const bool first_by_variable = stray->origin == LibraryOrigin::kLibraryPath ||
                                     stray->origin == LibraryOrigin::kPreloaded;
      return Cat("Use one whole ", watched.title, " that is new enough",
                 first_by_variable ? ": " + HowToPassOver(*stray) : "", '.');
    }
    const std::optional<std::string> pin = framework_.Requirement(wheel->name());
    if (!pin) return Cat("Install ", framework_.name(), " again with its dependencies.");
    return Change(in_, *wheel, "Install the one that it asks for",
                  Install(in_, {"--force-reinstall", "--no-deps", *pin}));
  }

  const Software& in_;
  const Package& framework_;
  JobLibraries& loads_;
  SymbolTables& tables_;
  Report& report_;
};

}  // namespace

bool CheckLibraryCopies(const Software& in, const Package& framework, JobLibraries& loads,
                        SymbolTables& tables, Report& report) {
  CopyCheck check(in, framework, loads, tables, report);
  const bool judged_all = !framework.Checks("library-copies") || check.CheckCopies();
  if (framework.Checks("pinned-cudnn")) check.CheckPinnedCudnn();
  return judged_all;
}

}  // namespace capsd::doctor
