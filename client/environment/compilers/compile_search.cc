#include "client/environment/compilers/compile_search.h"

#include "client/environment/compilers/search_state.h"
#include "client/environment/compilers/writable_folder.h"
#include "client/environment/packages/build_reader.h"
#include "client/environment/packages/installed_files.h"
#include "client/environment/packages/pins.h"
#include "common/base/text.h"
#include "common/loader/ld_so_cache.h"
#include "common/loader/loader.h"
#include "common/os/locations.h"

namespace capsd {
namespace {

using Sought = Places::Sought;

// "set CC", for the first variable of a search order that a user would set.
std::string FirstVariable(const Places::List& order) {
  for (const std::string& place : order) {
    if (place.starts_with('$') && place.find('[') == std::string::npos &&
        !place.starts_with("$CONDA_PREFIX") && !place.starts_with("$HOME")) {
      return std::string(Words(place, "$/!")[0]);
    }
  }
  return "";
}

std::string InstallOrSet(std::string_view what, const Places::List& order) {
  const std::string variable = FirstVariable(order);
  return Cat("install ", what, variable.empty() ? "" : ", or set ", variable);
}

struct CompilerInput {
  Places::List CompileEntry::*order;
  std::string_view title;
  std::string_view to_install;  // Unless the entry says.
  Sought sought = Sought::kFile;
};

constexpr CompilerInput kCompilerInputs[] = {
    {&CompileEntry::nvrtc, "libnvrtc", "the CUDA toolkit", Sought::kLibrary},
    {&CompileEntry::nvvm, "libnvvm", "the CUDA toolkit", Sought::kLibrary},
    {&CompileEntry::nvjitlink, "libnvJitLink", "the CUDA toolkit", Sought::kLibrary},
    {&CompileEntry::cuda_headers, "CUDA headers", "the CUDA toolkit"},
    {&CompileEntry::libdevice, "libdevice.10.bc", "the CUDA toolkit"},
    {&CompileEntry::hip, "libamdhip64.so", "ROCm", Sought::kLibrary},
    {&CompileEntry::sycl_headers, "SYCL headers", "intel-sycl-rt"},
    {&CompileEntry::level_zero_headers, "level_zero/ze_api.h", "Level Zero's development package"},
};

void FindInput(CompileSearch& search, const CompilerInput& input) {
  const Places::List& order = search.entry.*input.order;
  if (order.empty()) return;
  const std::string remedy =
      InstallOrSet(search.entry.install.empty() ? input.to_install : search.entry.install, order);
  const std::optional<Place> found = search.places.Find(order, input.sought);
  std::string problem = found ? found->problem : Cat("it finds no ", input.title);
  if (found && problem.empty() && input.sought == Sought::kLibrary) {
    const auto library = InspectLibrary(search.files(), found->path, LibraryOrigin::kPath);
    problem = library ? library->problem : found->path + " cannot be loaded here";
  }
  if (!found || !problem.empty()) {
    search.Lack(kCompilerInputMissing, problem, remedy);
  } else if (input.order == &CompileEntry::nvrtc) {
    NoteNvrtc(search, found->path);
  }
}

// A variable's folders, as in CPATH or among a linker's flags.
bool IsInAny(const FileTree& files, const Places::List& lists, std::string_view file) {
  return std::ranges::any_of(lists, [&](const std::string& list) {
    const bool are_flags = list.starts_with('-');
    return std::ranges::any_of(Words(list, are_flags ? " " : ":"), [&](std::string_view folder) {
      return files.Exists(Cat(folder.substr(folder.starts_with("-L") ? 2 : 0), '/', file));
    });
  });
}

// Where a compiler looks unasked. conda's looks in its own prefix.
Places::List WithLinkerFolders(const CompileSearch& search, Places::List order) {
  order.insert(order.end(),
               {"$LIBRARY_PATH", "beside:c++/../lib", "/usr/lib/*-linux-gnu", "/usr/lib64",
                "/usr/lib", "/lib", "/usr/local/lib", "/usr/local/lib64"});
  return search.places.Paths(order);
}

void FindHeadersAndLinks(CompileSearch& search) {
  const CompileEntry& entry = search.entry;
  for (const std::string& header : entry.headers) {
    const Places::List folders =
        search.places.Paths({"toolkit:include", "toolkit:targets/*/include", "$CPATH",
                             "$CPLUS_INCLUDE_PATH", "/usr/local/include", "/usr/include"});
    if (IsInAny(search.files(), folders, header)) continue;
    search.Lack(kCompilerInputMissing,
                Cat("the headers in ", search.places.toolkit, " lack ", header),
                "install the whole toolkit");
  }
  for (const std::string& name : entry.links) {
    const std::string file = Cat("lib", name, ".so");
    const Places::List folders = WithLinkerFolders(search, entry.link_folders);
    if (IsInAny(search.files(), folders, file)) continue;
    search.Lack(
        kCompilerInputMissing,
        Cat("the linker would not find -l", name, ": there is no ", file, " in ", folders[0]),
        "use a whole toolkit, since wheels lack such links, or add a folder that has one "
        "to LIBRARY_PATH");
  }
}

// sysconfig's include folder is beside the standard library, in a virtualenv too.
void FindPythonHeaders(CompileSearch& search) {
  for (const std::string& entry : search.places.path->entries) {
    const std::string release = entry.substr(entry.rfind('/') + 1);
    if (!release.starts_with("python3") || !search.files().Exists(entry + "/os.py")) continue;
    const std::string folder = Cat(FolderOf(FolderOf(entry)), "/include/", release);
    if (!IsInAny(search.files(), search.places.Paths({"$CPATH", "$C_INCLUDE_PATH"}), "Python.h") &&
        !search.files().Exists(folder + "/Python.h")) {
      search.Lack(kCompilerInputMissing, Cat("there is no Python.h in ", folder),
                  Cat("install this Python's headers, such as the package ", release, "-dev"));
    }
    return;
  }
  search.Lack(kCompilerInputMissing, "the place of this Python's headers is not known", "")
      .verdict = Truth::kUnknown;
}

void FindOwnLibraries(CompileSearch& search) {
  const Distribution& distribution = *search.places.distribution;
  const auto catalog = search.software().catalog();
  const PackageEntry* package = catalog->EntryOf(distribution.name);
  if (package == nullptr || !package->predicted.empty()) return;  // Then can_load tells.
  auto lost = FindLostFile(search.files(), distribution, package->essential);
  if (!lost) lost = FindLostModule(search.files(), *search.places.path, distribution);
  if (lost) search.Lack(kCompilerMissing, *lost + " was installed, and is gone", "reinstall it");
}

void FindImports(CompileSearch& search) {
  const Distribution& distribution = *search.places.distribution;
  const auto names = ItemsFor(search.entry.imports, distribution.version);
  for (const auto& [pin, installed, doubt, lost] :
       FindUnmetPins(search.software(), *search.places.path, distribution, names)) {
    if (!doubt.empty()) {
      search.Lack(kCompilerInputMissing, doubt, "").verdict = Truth::kUnknown;
    } else if (!lost.empty()) {
      search.Lack(kCompilerInputMissing, Cat("it imports ", pin.name, ", and ", lost, " is gone"),
                  "reinstall " + pin.name);
    } else if (installed.empty()) {
      search.Lack(kCompilerInputMissing, Cat("it imports ", pin.name, ", which is not installed"),
                  "install " + pin.name);
    }
  }
}

// Triton links libcuda.so.1, from the folder in its variable, else in ldconfig's list, else on
// LD_LIBRARY_PATH.
void FindDriverToLink(CompileSearch& search) {
  constexpr std::string_view kDriver = "libcuda.so.1";
  const FileTree& files = search.files();
  std::string cause;
  if (search.software().variables.GetNonEmpty("TRITON_LIBCUDA_PATH")) {
    if (IsInAny(files, WithLinkerFolders(search, {"$TRITON_LIBCUDA_PATH"}), kDriver)) return;
    cause = "TRITON_LIBCUDA_PATH names a folder that has no libcuda.so.1";
  } else if (const Result<ByteSource> cache = files.Open(kLdSoCachePath);
             cache && FindInLdSoCache(*cache, kDriver)) {
    return;
  } else {
    if (IsInAny(files, search.places.Paths({"$LD_LIBRARY_PATH"}), kDriver)) return;
    cause = "libcuda.so.1 is neither in ldconfig's list nor on LD_LIBRARY_PATH";
  }
  search.Lack(kCompilerInputMissing, cause, "set TRITON_LIBCUDA_PATH to the driver's folder")
      .holds = CompileNeed::Holds::kOnThisMachine;
}

// -lcuda takes the unnumbered name, which some drivers' packages lack or have only for 32 bits.
void FindUnnumberedDriver(CompileSearch& search) {
  if (!search.HasRule("links-lcuda")) return;
  const FileTree& files = search.files();
  const auto is_library = [&](const std::string& path) {
    return InspectLibrary(files, path, LibraryOrigin::kPath).has_value();
  };
  Places::List lists = search.places.Paths({"$TRITON_LIBCUDA_PATH"});
  if (const Result<ByteSource> cache = lists.empty() ? files.Open(kLdSoCachePath) : Error()) {
    for (const char* name : {"libcuda.so.1", "libcuda.so"}) {
      if (const auto entry = FindInLdSoCache(*cache, name)) lists.push_back(FolderOf(entry->path));
    }
  }
  if (lists.empty()) lists = search.places.Paths({"$LD_LIBRARY_PATH"});
  for (const std::string& list : WithLinkerFolders(search, {})) lists.push_back(list);
  std::string driver;
  for (const std::string& list : lists) {
    for (const std::string_view folder : Words(list, ":")) {
      if (is_library(Cat(folder, "/libcuda.so"))) return;
      if (driver.empty() && is_library(Cat(folder, "/libcuda.so.1"))) driver = folder;
    }
  }
  if (driver.empty()) return;
  search
      .Lack(
          kCompilerInputMissing,
          Cat("the linker would not find -lcuda: ", driver, " has libcuda.so.1 but no libcuda.so"),
          "make libcuda.so a link to that file, there or in a folder on LIBRARY_PATH")
      .holds = CompileNeed::Holds::kOnThisMachine;
}

// An image's driver and caches come with the machine that runs it.
bool IsOnItsMachine(const CompileSearch& search) {
  return search.software().can_run() && !search.software().is_image;
}

// Most packages take an empty variable for one that is unset. One with `rule` uses it as it is.
bool LacksForEmptyVariable(CompileSearch& search, std::string_view rule, const char* id,
                           const Places::List& order) {
  const std::string variable = FirstVariable(order);
  if (!search.HasRule(rule) || search.software().variables.Get(variable) != "") return false;
  search.Lack(id, variable + " is set, and empty", "unset " + variable);
  return true;
}

void CheckKernelCache(CompileSearch& search) {
  if (LacksForEmptyVariable(search, "uses-empty-cache", kCompilerCache, search.entry.cache)) return;
  const Places::List folders = search.places.Paths(search.entry.cache);
  if (folders.empty()) return;
  const Status usable = CheckWritableFolder(folders[0], search.HasRule("loads-from-cache"));
  if (usable) return;
  search.Lack(kCompilerCache,
              Cat("it cannot use its cache, ", folders[0], " (", usable.error().message, ')'),
              Cat("set ", FirstVariable(search.entry.cache), " to another folder"));
}

void FindAllNeeds(CompileSearch& search) {
  const CompileEntry& entry = search.entry;
  const auto least = ParseArchitecture(entry.least_chip);
  // Without its toolkit, all else that a package lacks follows from that.
  if (!entry.nvcc.empty() && !FindNvcc(search)) return;
  if (!entry.hipcc.empty() && !FindHipcc(search)) return;
  if (const NvidiaArch* chip = least ? std::get_if<NvidiaArch>(&*least) : nullptr) {
    search
        .Lack(kCompilerMismatch, Cat("it has no kernels for chips before ", entry.least_chip),
              "use a later GPU, or do without that package")
        .below = *chip;
  }
  if (!entry.ptxas.empty()) FindPtxas(search);
  if (!entry.assemblers.empty()) FindAssemblers(search);
  if (LacksForEmptyVariable(search, "uses-empty-cc", kCompilerBroken, entry.cc)) {
    search.needs.back().compiler = "cc";
  } else if (!entry.cc.empty()) {
    search.FindHostCompiler(entry.cc, "cc");
  }
  if (!entry.cxx.empty()) search.FindHostCompiler(entry.cxx, "c++");
  for (const std::string& program : entry.programs) {
    const std::vector<std::string_view> order = Split(program, '|');
    if (search.places.Find({order.begin(), order.end()}, Sought::kProgram)) continue;
    search.Lack(kCompilerMissing, Cat("it finds no ", order[0], " on PATH"),
                Cat("install ", order[0], ", or activate the environment that has it"));
  }
  for (const CompilerInput& input : kCompilerInputs) FindInput(search, input);
  FindHeadersAndLinks(search);
  if (search.HasRule("python-headers")) FindPythonHeaders(search);
  FindOwnLibraries(search);
  FindImports(search);
  if (!IsOnItsMachine(search)) return;
  if (search.HasRule("links-driver")) FindDriverToLink(search);
  FindUnnumberedDriver(search);
  CheckKernelCache(search);
}

}  // namespace

std::optional<Place> CompileSearch::FindCompiler(const Places::List& order, const char* name,
                                                 std::string_view title,
                                                 std::string_view to_install) {
  std::optional<Place> found = places.Find(order, Sought::kProgram);
  if (found && !found->problem.empty() && name != std::string_view("cc")) {
    // These go through a shell, so the variable may hold a launcher or flags, or name a folder.
    Places::List others = {found->path + "/gcc"};
    for (const std::string_view word : Words(found->path)) {
      if (!word.starts_with('-')) others.emplace(others.begin(), word);
    }
    for (const std::string& other : {others.front(), others.back()}) {
      const Result<std::string> program = FindProgram(files(), other, software().variables);
      if (program) return Place{*program, found->variable};
    }
  }
  if (found && found->problem.empty()) return found;
  CompileNeed& need =
      found ? Lack(kCompilerBroken,
                   Cat(found->variable, " leads to no ", title, ": ", found->problem),
                   Cat("correct or unset ", found->variable))
            : Lack(kCompilerMissing, Cat("it finds no ", title), InstallOrSet(to_install, order));
  need.compiler = name;
  return std::nullopt;
}

void CompileSearch::NoteCompiler(const Place& place, const char* name, std::string_view title,
                                 const Result<std::string>& version) {
  if (version) {
    needs.push_back(
        {.reason = {Cat(title, ' ', *version, " at ", place.path)}, .version = *version});
  } else {
    was_interrupted = was_interrupted || IsInterruption(version.error());
    Lack(kCompilerBroken, version.error().message,
         place.variable.empty()
             ? "repair or reinstall that compiler"
             : Cat("repair that compiler, or point ", place.variable, " elsewhere"))
        .verdict = version.error().system_error == ENOEXEC ? Truth::kNo : Truth::kUnknown;
  }
  needs.back().compiler = name;
}

std::optional<HostCompiler> CompileSearch::FindHostCompiler(const Places::List& order,
                                                            const char* name) {
  const bool for_cxx = name != std::string_view("cc");
  const std::optional<Place> place =
      FindCompiler(order, name, for_cxx ? "C++ compiler" : "C compiler", for_cxx ? "g++" : "gcc");
  if (!place) return std::nullopt;
  const Result<HostCompiler> found = ExamineHostCompiler(software(), place->path, for_cxx);
  NoteCompiler(*place, name, found ? found->family : "",
               found ? Result(found->version) : found.error());
  if (!found) return std::nullopt;
  if (found->family == "gcc" &&
      MajorMinor::Parse(found->version) < MajorMinor::Parse(entry.least_gcc)) {
    Lack(kCompilerMismatch, Cat(place->path, " is gcc ", found->version, ", which is too old"),
         InstallOrSet(Cat("gcc ", entry.least_gcc, " or later"), order));
  }
  return *found;
}

Result<std::optional<Distribution>> FindCompilingDistribution(const SoftwareEnvironment& software,
                                                              const PythonPath& path,
                                                              const CompileEntry& entry) {
  for (const std::string& name : entry.distributions) {
    auto found = FindDistribution(software, path, name);
    if (!found || *found) return found;
  }
  return std::optional<Distribution>();
}

Result<CompileNeeds> FindCompileNeeds(const SoftwareEnvironment& software, const PythonPath& path,
                                      const CompileEntry& entry, const Distribution& distribution) {
  CompileSearch search = {entry, {software, &path, &distribution}};
  const std::optional<Builds> builds = DeclaredBuilds(software, distribution);
  const uint32_t newest = software.catalog()->cuda().Newest().major;
  search.places.cuda_majors = {Cat(newest), Cat(newest - 1)};
  if (builds && builds->size() == 1 && !builds->front().version.empty()) {
    search.places.cuda_majors = {std::string(Split(builds->front().version, '.')[0])};
  }
  if (builds && std::ranges::count(*builds, entry.vendor, &Build::vendor) == 0) {
    search.Lack("", Cat(distribution.Label(), " is built for ", DescribeBuilds(*builds)), "");
  } else if (MajorMinor::Parse(distribution.version) < MajorMinor::Parse(entry.since)) {
    search
        .Lack("", Cat("capsd knows how ", distribution.name, " compiles only from ", entry.since),
              "")
        .verdict = Truth::kUnknown;
    if (IsOnItsMachine(search)) FindUnnumberedDriver(search);
  } else {
    FindAllNeeds(search);
  }
  if (search.was_interrupted) return Interruption();
  if (search.needs.empty()) search.needs.emplace_back();
  for (CompileNeed& need : search.needs) need.vendor = entry.vendor;
  return std::move(search.needs);
}

Result<CompileNeed> FindCompilerOnPath(const SoftwareEnvironment& software,
                                       const std::string& name) {
  const CompileEntry entry = {.nvcc = {"nvcc"}, .ptxas = {"ptxas"}, .hipcc = {"hipcc"}};
  CompileSearch search = {entry, {software}};
  if (name == "cc") search.FindHostCompiler({"cc", "gcc", "clang"}, "cc");
  if (name == "c++") search.FindHostCompiler({"c++", "g++", "clang++"}, "c++");
  if (name == "nvcc") FindNvcc(search);
  if (name == "ptxas") FindPtxas(search);
  if (name == "hipcc") FindHipcc(search);
  if (search.was_interrupted) return Interruption();
  if (search.needs.empty()) return CompileNeed{Truth::kUnknown, "", {"there is no such compiler"}};
  CompileNeed& need = search.needs.front();
  if (need.id == kCompilerMissing) need.reason = {Cat("there is no ", name, " on PATH")};
  return std::move(need);
}

}  // namespace capsd
