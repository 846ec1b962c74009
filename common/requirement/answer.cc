#include "common/requirement/answer.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd {
namespace {

// A longer term pushes its own reason to the right, and no other's.
constexpr size_t kWidestAlignedTerm = 48;

std::string Painted(Truth truth, bool colour) {
  if (!colour) return std::string(Name(truth));
  const char* code = truth == Truth::kYes ? "32" : truth == Truth::kNo ? "31" : "33";
  return Cat("\x1b[", code, 'm', Name(truth), "\x1b[0m");
}

size_t Width(const TermAnswer& term) { return 2 * size_t{term.depth} + term.text.size(); }

}  // namespace

std::string FormatAnswer(const Answer& answer, bool colour) {
  size_t verdict_width = 0;
  size_t term_width = 0;
  for (const GroupAnswer& group : answer.groups) {
    for (const TermAnswer& term : group.terms) {
      verdict_width = std::max(verdict_width, Name(term.verdict).size());
      if (Width(term) <= kWidestAlignedTerm) term_width = std::max(term_width, Width(term));
    }
  }

  std::string out = Painted(answer.verdict, colour);
  const bool one_heading = answer.summary.empty() && answer.groups.size() == 1;
  const std::string& heading = one_heading ? answer.groups[0].label : answer.summary;
  if (!heading.empty()) out += ": " + Printable(heading);
  for (const GroupAnswer& group : answer.groups) {
    if (!one_heading)
      out += Cat('\n', Printable(group.label), ": ", Painted(group.verdict, colour));
    for (const TermAnswer& term : group.terms) {
      const size_t indent = 2 * std::min<size_t>(term.depth, kWidestAlignedTerm);
      out += "\n  " + Painted(term.verdict, colour);
      out.append(verdict_width - Name(term.verdict).size() + 2 + indent, ' ');
      out += Printable(term.text);
      if (term.reason.empty()) continue;
      out.append(term_width - std::min(term_width, Width(term)) + 3, ' ');
      out += Printable(term.reason);
    }
  }
  return out;
}

}  // namespace capsd
