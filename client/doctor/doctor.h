// Judges a Python environment against a job's GPUs. It imports nothing and changes nothing.
#pragma once

#include <optional>
#include <vector>

#include "client/doctor/findings.h"
#include "common/visibility/view.h"

namespace capsd::doctor {

// Does once all the work that no machine changes. Both arguments must outlive it.
class Examiner {
 public:
  Examiner(const SoftwareEnvironment& software, const InstalledPackages& installed);

  // What the software has wrong by itself.
  const Report& faults() const { return faults_; }

  // `view` is the job's, with its own runtime. The findings come worst first.
  Report Judge(const View& view) const;

 private:
  const SoftwareEnvironment& software_;
  const InstalledPackages& installed_;
  Process process_;
  const std::vector<const Package*> without_plugin_;
  Report faults_;
  mutable std::optional<std::vector<PackageCode>> code_;  // Read for the first machine with a GPU.
  mutable FoundCompilers compilers_;
};

inline Report Examine(const SoftwareEnvironment& software, const InstalledPackages& installed,
                      const View& view) {
  return Examiner(software, installed).Judge(view);
}

}  // namespace capsd::doctor
