// A feature file for Node Feature Discovery's `local` source.
#include <algorithm>
#include <ctime>

#include "common/base/text.h"
#include "common/export/formats.h"
#include "common/export/labels.h"

namespace capsd {
namespace {

// NFD ignores the whole of a larger file.
constexpr size_t kMaxFileBytes = 65536;

// RFC 3339 has four digits for the year.
constexpr uint64_t kLastSecond = 253402300799;

std::string Rfc3339(uint64_t seconds) {
  const auto time = static_cast<time_t>(std::min(seconds, kLastSecond));
  tm parts = {};
  gmtime_r(&time, &parts);
  char text[32];
  return {text, strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

}  // namespace

Result<Exported> WriteNfd(const NodeFacts& node, const ExportOptions& options) {
  Exported out;
  // The directive bears only on the lines after it.
  if (const std::optional<uint64_t> expiry = ExpiryTime(options)) {
    out.text = Cat("# +expiry-time=", Rfc3339(*expiry), "\n");
  }
  const std::vector<Label> labels = NodeLabels(node, out.warnings);
  for (size_t i = 0; i < labels.size(); ++i) {
    const std::string line = Cat(labels[i].key, "=", labels[i].value, "\n");
    if (out.text.size() + line.size() > kMaxFileBytes) {
      out.warnings.push_back(Cat(labels.size() - i, " labels from ", labels[i].key,
                                 " on are left out, since NFD ignores a file of more than ",
                                 kMaxFileBytes, " bytes; define fewer gates"));
      break;
    }
    out.text += line;
  }
  return out;
}

}  // namespace capsd
