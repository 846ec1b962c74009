// The target lists of runs(...).
#include "common/catalog/code_targets.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/imagined_node.h"

namespace capsd {

void Fuzz(std::string_view input) {
  static const Snapshot node = ImagineNode("sm_75 sm_90 sm_103 sm_130 gfx90a gfx1100 pvc");
  const auto targets = CodeTargets::Parse(input);
  if (!targets) return CheckSafeText(targets.error().message);
  const auto more = CodeTargets::Parse(Cat("sm_80 ", input));
  for (const Device& device : node.devices) {
    std::string reason;
    const Truth verdict = targets->RunsOn(device, &reason);
    CAPSD_FUZZ_CHECK(verdict == targets->RunsOn(device) && !reason.empty());
    if (more) CAPSD_FUZZ_CHECK(more->RunsOn(device) >= verdict);
  }
}

}  // namespace capsd
