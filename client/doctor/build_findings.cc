// A CPU build, or another vendor's, beside a GPU.
#include <algorithm>

#include "client/doctor/findings.h"
#include "client/doctor/remedies.h"
#include "client/environment/packages/build_reader.h"
#include "common/base/text.h"

namespace capsd::doctor {
namespace {

using Role = Package::Role;

// A node with two vendors' GPUs may have a framework for each.
bool ServesAnotherGpu(const Package& package, const Snapshot& node) {
  return std::ranges::any_of(node.devices, [&](const Device& device) {
    return device.integrated != true && package.BuildFor(device.vendor) != nullptr;
  });
}

void CheckPlatform(const Inputs& in, const Package& package, const Builds& builds, Report& report) {
  const Machine& machine = in.machine;
  const std::string& devices = machine.groups[0].label;
  Severity severity = builds.empty() ? Severity::kWarning : Severity::kError;
  if (machine.incidental || ServesAnotherGpu(package, machine.node())) severity = Severity::kNote;
  report.Add(
      {.id = builds.empty() ? "cpu-build" : "other-vendor",
       .severity = severity,
       .subject = package.name(),
       .message = Cat(package.Label(), " is ",
                      builds.empty() ? "a cpu-only build" : "built for " + DescribeBuilds(builds),
                      ", and will never use ", devices),
       .remedy = InstallSuitableBuild(in, package)});
}

// JAX reaches a GPU only through a plug-in. Many packages bring in JAX for the CPU alone.
void ReportNoPlugin(const Inputs& in, const Package& front, Report& report) {
  const bool meant = !in.machine.incidental && !in.installed.FrameworkVendor();
  report.Add({.id = "cpu-build",
              .severity = meant ? Severity::kWarning : Severity::kNote,
              .subject = front.name(),
              .message = Cat(front.Label(), " has no GPU plug-in, and runs only on the cpu"),
              .remedy = InstallSuitableBuild(in, front)});
}

}  // namespace

std::vector<const Package*> FindWithoutPlugin(const Software& in) {
  std::vector<const Package*> found;
  for (const PackageEntry& entry : in.catalog().packages()) {
    const Package* front = entry.fronts.empty() ? nullptr : in.installed.Find(entry.fronts.back());
    if (front == nullptr) continue;
    const Result<Builds> builds = ReadBuilds(in.software, in.installed.path, front->distribution);
    if (builds && builds->empty()) found.push_back(front);
  }
  return found;
}

void CheckBuilds(const Inputs& in, Report& report) {
  const std::optional<Vendor> vendor = in.machine.vendor;
  if (!vendor) return;
  const Package* torch = in.installed.Find("torch");
  const bool torch_suits = torch != nullptr && torch->BuildFor(*vendor) != nullptr;
  for (const Package& package : in.installed.packages) {
    if (!package.builds || package.BuildFor(*vendor) != nullptr) continue;
    if (package.role == Role::kFramework || torch_suits) {
      CheckPlatform(in, package, *package.builds, report);
    }
  }
  for (const Package* front : in.without_plugin) ReportNoPlugin(in, *front, report);
}

}  // namespace capsd::doctor
