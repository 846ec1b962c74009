// A flat YAML map for `ray start --labels-file`.
#include "common/base/text.h"
#include "common/export/formats.h"
#include "common/export/labels.h"

namespace capsd {

Result<Exported> WriteRay(const NodeFacts& node, const ExportOptions& /*options*/) {
  Exported out;
  // Ray refuses a value that YAML reads as a boolean or a number, and an empty file.
  for (const Label& label : NodeLabels(node, out.warnings)) {
    out.text += Cat('"', label.key, "\": \"", label.value, "\"\n");
  }
  if (out.text.empty()) out.text = "{}\n";
  return out;
}

}  // namespace capsd
