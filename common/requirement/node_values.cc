// The values of terms about the node as a whole.
#include <algorithm>

#include "common/base/text.h"
#include "common/requirement/comparison.h"
#include "common/requirement/term_value.h"

namespace capsd {
namespace {

// A library's version is whole once it has its patch number.
constexpr size_t kWholeLibraryVersion = 3;

struct NodeValue {
  const Snapshot& node;
  std::string* reason;

  Truth operator()(const ConstantTerm& term) const { return ToTruth(term.value); }

  Truth operator()(const WslTerm& /*term*/) const {
    return Because(ToTruth(node.host.wsl), reason, [&] {
      if (!node.host.wsl) return "the host is not described";
      return *node.host.wsl ? "the host is WSL" : "the host is not WSL";
    });
  }

  Truth NotListed() const {
    const auto& scan = node.library_scan;
    if (scan && Looked(scan->state)) {
      return Because(Truth::kNo, reason, [] { return "not installed on the node"; });
    }
    return Because(Truth::kUnknown, reason, [&] {
      if (!scan) return Cat("no search for libraries is recorded");
      return Cat("the search for libraries is in state ", Name(scan->state),
                 scan->detail.empty() ? "" : ": ", scan->detail);
    });
  }

  // The copy that the loader would pick answers. If it would pick none, all copies must agree.
  Truth operator()(const LibraryTerm& term) const {
    const bool has_pick = std::any_of(node.libraries.begin(), node.libraries.end(), [&](auto& l) {
      return l.name == term.name && l.preferred == true;
    });
    const bool compared = !term.comparison.values.empty();
    std::optional<Truth> truth;
    for (const Library& copy : node.libraries) {
      if (copy.name != term.name || (has_pick && copy.preferred != true)) continue;
      const Truth own = compared ? VersionHolds(term.comparison, copy.version, kWholeLibraryVersion)
                                 : Truth::kYes;
      if (reason != nullptr) {
        *reason +=
            Cat(truth ? "; " : "",
                compared ? DescribeVersion(term.comparison, copy.version, kWholeLibraryVersion)
                : copy.version.empty() ? "installed"
                                       : copy.version,
                copy.path.empty() ? "" : " at ", copy.path);
      }
      truth = Agreed(truth.value_or(own), own);
    }
    return truth ? *truth : NotListed();
  }
};

}  // namespace

Truth ValueOf(const NodeTerm& term, const Snapshot& node, std::string* reason) {
  return std::visit(NodeValue{node, reason}, term);
}

}  // namespace capsd
