#include "common/codec/snapshot_json.h"
#include "common/export/export.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/imagined_node.h"

namespace capsd {

void Fuzz(std::string_view input) {
  static const Catalog catalog = Catalog::BuiltIn();
  static const Requirement requirement = *Requirement::Compile(
      "tma or usable and memory > 1GiB or arch >= sm_80 or family == cdna3 or cuda_driver >= 12.4 "
      "or node_library('cudnn') >= 9.1 or runs('sm_80 gfx942:xnack-') or wsl");
  auto snapshot = ParseSnapshot(std::string(input));
  if (!snapshot) return CheckSafeText(snapshot.error().message);
  const std::string json = ToJson(*snapshot, JsonStyle::kCompact);
  CAPSD_FUZZ_CHECK(ValidUtf8(json) == json && ParseSnapshot(json));

  const auto node = Share(*std::move(snapshot));
  const JobContext masked = {.environment = {{"CUDA_VISIBLE_DEVICES", "GPU-1,MIG-2"},
                                             {"HIP_VISIBLE_DEVICES", "1,0"},
                                             {"HSA_OVERRIDE_GFX_VERSION", "11.0.0"},
                                             {"ZE_AFFINITY_MASK", "1"}}};
  for (const View& view : {NodeView(node), JobView(node, {}), JobView(node, masked, &catalog)}) {
    CheckView(view);
    CheckAnswers(requirement, view, {});
  }
  for (const ExportFormat& format : ExportFormats()) {
    const auto exported = Export(format.name, node, {}, catalog);
    if (exported) CAPSD_FUZZ_CHECK(ValidUtf8(exported->text) == exported->text);
  }
}

}  // namespace capsd
