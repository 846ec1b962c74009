// A described machine for one test: its root tree, and capsd-probe run on it with fake drivers.
#pragma once

#include <string>
#include <vector>

#include "common/base/environment.h"
#include "common/model/snapshot.h"
#include "tests/support/temp_dir.h"

namespace capsd::fake {

struct ProbeRun {
  std::vector<Snapshot> reports;  // One for each whole line.
  std::string ending;             // "exited with status 0".
  std::string chatter;            // Its stdout and stderr.
};

class FakeNode {
 public:
  // `description` is JSON, such as {"extends": "hopper-8gpu"}. `fakes` are the names, as given to
  // capsd_fake_driver, of the libraries that the loader is to find.
  FakeNode(const std::string& description, const std::vector<std::string>& fakes);

  // Changes the machine: both its files and what its drivers will say.
  void Describe(const std::string& description) const;

  std::string root() const { return directory_.Path("root"); }
  const TempDir& directory() const { return directory_; }
  // All that a program on this node gets. Its runtime and config directories are the node's own.
  Environment& environment() { return environment_; }

  // Runs `capsd-probe ARGUMENTS --root ROOT` to its end.
  ProbeRun Run(std::vector<std::string> arguments) const;
  // The last report of a run. The test fails if there is none.
  Snapshot Probe(std::vector<std::string> arguments) const;

 private:
  TempDir directory_;
  Environment environment_;
};

}  // namespace capsd::fake
