// The families of findings, one to a file. Each adds what it finds wrong, and what it finds sound.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/doctor/machine.h"
#include "client/doctor/report.h"
#include "client/environment/frameworks/job_libraries.h"
#include "client/environment/frameworks/symbol_tables.h"
#include "client/environment/packages/installed_packages.h"
#include "common/code/compile_needs.h"
#include "common/code/verdict.h"

namespace capsd::doctor {

// All that no machine changes.
struct Software {
  const SoftwareEnvironment& software;
  const InstalledPackages& installed;
  const Process& process;  // The job's Python, just started.

  const FileTree& files() const { return software.files(); }
  const PackageCatalog& catalog() const { return *installed.catalog; }
};

// The GPU code of one framework, extension or other user of a GPU.
struct PackageCode {
  const Package* package = nullptr;
  LoadableCode whole;
  std::vector<std::pair<std::string, LoadableCode>> libraries;  // By their file names.
};
std::vector<PackageCode> ReadCode(const Software& in);

// The frameworks that need a plug-in to reach a GPU, and have none.
std::vector<const Package*> FindWithoutPlugin(const Software& in);

// What each package that compiles kernels finds. A vendor's are sought for its first machine.
struct PackageCompilers {
  CompileEntry entry;
  const Package* package = nullptr;
  CompileNeeds needs;
};
using FoundCompilers = std::map<Vendor, std::vector<PackageCompilers>>;

struct Inputs : Software {
  const Machine& machine;
  const std::vector<PackageCode>& code;
  const std::vector<const Package*>& without_plugin;
  FoundCompilers& compilers;
};

// The process that each framework leaves, by its distribution's name, if its loads can be told.
using Imports = std::map<std::string, LoadHistory>;

// Each list is in the order in which they run: a later one keeps quiet about what an earlier one
// explains. First the software's own faults:
void CheckInstalls(const Software& in, Report& report);
void CheckOverwritten(const Software& in, Report& report);
Imports CheckLibraries(const Software& in, SymbolTables& tables, Report& report);
void CheckExtensions(const Software& in, const Imports& imports, SymbolTables& tables,
                     Report& report);
void CheckPins(const Software& in, Report& report);

// For CheckLibraries, of one framework. False if overwritten files left a library unjudged.
bool CheckLibraryCopies(const Software& in, const Package& framework, JobLibraries& loads,
                        SymbolTables& tables, Report& report);

// Then those that it has on this machine:
void CheckDevices(const Inputs& in, Report& report);
void CheckImage(const Inputs& in, Report& report);
void CheckDriver(const Inputs& in, Report& report);
void CheckBuilds(const Inputs& in, Report& report);
void CheckCode(const Inputs& in, Report& report);
void CheckKernelLibraries(const Inputs& in, Report& report);
void CheckCompilers(const Inputs& in, Report& report);
void CheckSharedMemory(const Inputs& in, Report& report);

}  // namespace capsd::doctor
