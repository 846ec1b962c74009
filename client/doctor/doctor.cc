#include "client/doctor/doctor.h"

#include <algorithm>

#include "client/environment/cache/variables_key.h"
#include "client/environment/software/job_process.h"
#include "common/base/text.h"
#include "common/model/package_version.h"

namespace capsd::doctor {
namespace {

Report FindFaults(const SoftwareEnvironment& software, const InstalledPackages& installed) {
  const Process process = ProcessOf(software, installed.path.interpreter);
  const Software in = {software, installed, process};
  SymbolTables tables(in.files());
  Report report;
  CheckInstalls(in, report);
  CheckOverwritten(in, report);
  const Imports imports = CheckLibraries(in, tables, report);
  CheckExtensions(in, imports, tables, report);
  CheckPins(in, report);
  return report;
}

// Many programs install such a framework to use it on the CPU, or bring it in without using it.
void LowerIfOptional(const Inputs& in, Finding& finding) {
  const Package* package = in.installed.Find(finding.subject);
  if (package == nullptr || !package->Checks("optional-gpu") || !in.machine.vendor ||
      (!finding.by_machine && !finding.only_with)) {
    return;
  }
  const bool has_other = std::ranges::any_of(in.installed.packages, [&](const Package& other) {
    return other.role == Package::Role::kFramework && !other.Checks("optional-gpu") &&
           other.BuildFor(*in.machine.vendor) != nullptr;
  });
  const bool is_meant =
      !has_other && (finding.id != "cpu-build" || !in.installed.IsRequired(*package));
  finding.severity = std::max(finding.severity, is_meant ? Severity::kWarning : Severity::kNote);
}

void NoteLimits(const Inputs& in, Report& report) {
  for (const Package& package : in.installed.packages) {
    const PackageEntry* entry = package.entry;
    if (entry == nullptr || entry->checked.empty() ||
        !MatchesAny(entry->distributions, package.name()))
      continue;
    const auto version = PackageVersion::Parse(package.distribution.version);
    const std::string release = version ? Join(version->release(), ".") : "";
    if (MeetsSpecifiers(release, Cat('>', entry->checked, ",!=", entry->checked, ".*")) == true) {
      report.unchecked.push_back(
          Cat("what is new in ", package.Label(), "; capsd knows it up to ", entry->checked));
    }
  }
  if (in.machine.assumed)
    report.unchecked.emplace_back("the devices and their driver, which are assumed");
  report.unchecked.emplace_back(kNotImported);
}

}  // namespace

Examiner::Examiner(const SoftwareEnvironment& software, const InstalledPackages& installed)
    : software_(software),
      installed_(installed),
      process_(ProcessOf(software, installed.path.interpreter)),
      without_plugin_(FindWithoutPlugin({software, installed, process_})) {
  const CacheQuery query = {JoinFields(
      {"doctor", installed.key, installed.path.interpreter, Join(installed.path.elsewhere, " "),
       software.python.value_or(Python()).program,
       VariablesKey(software.variables, [](std::string_view /*name*/) { return true; })})};
  const Result<std::string> kept = software.Keep(query, [&](const SoftwareEnvironment& recorded) {
    return Result(CacheValue{FindFaults(recorded, installed).Encode(), std::chrono::hours(24)});
  });
  faults_ = Report::Decode(kept ? *kept : FindFaults(software, installed).Encode());
}

Report Examiner::Judge(const View& view) const {
  const Machine machine(view, installed_.FrameworkVendor());
  const Software software = {software_, installed_, process_};
  if (!code_ && !machine.groups.empty() && !machine.incidental) code_ = ReadCode(software);
  const std::vector<PackageCode> none;
  const Inputs in = {software, machine, code_ ? *code_ : none, without_plugin_, compilers_};
  Report report;
  for (const auto check : {CheckDevices, CheckImage, CheckDriver, CheckBuilds}) check(in, report);
  for (const Finding& fault : faults_.findings) {
    if (!fault.only_with || (fault.only_with == machine.vendor && !machine.incidental))
      report.Add(fault);
  }
  report.sound.insert(report.sound.end(), faults_.sound.begin(), faults_.sound.end());
  report.unchecked = faults_.unchecked;
  report.libraries = faults_.libraries;
  for (const auto check : {CheckCode, CheckKernelLibraries, CheckCompilers, CheckSharedMemory})
    check(in, report);
  for (Finding& finding : report.findings) LowerIfOptional(in, finding);
  NoteLimits(in, report);
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

}  // namespace capsd::doctor
