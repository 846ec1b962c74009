#include "client/cli/answer.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd::cli {
namespace {

constexpr size_t kMostInOneLine = 3;

std::string JoinFew(std::vector<std::string> parts, std::string_view separator) {
  if (parts.size() > kMostInOneLine) {
    const size_t more = parts.size() - kMostInOneLine;
    parts.resize(kMostInOneLine);
    parts.push_back(Cat("and ", more, " more"));
  }
  return Join(parts, separator);
}

}  // namespace

void WriteAnswer(JsonWriter& out, const Answer& answer) {
  out.Key("verdict").String(Name(answer.verdict));
  out.Key("reason").String(FormatAnswer(answer));
  out.Key("summary").String(answer.summary);
  out.Key("groups").BeginArray();
  for (const GroupAnswer& group : answer.groups) {
    out.BeginObject().Key("label").String(group.label);
    out.Key("devices").BeginArray();
    for (const uint32_t device : group.devices) out.Uint(device);
    out.EndArray().Key("verdict").String(Name(group.verdict));
    out.Key("terms").BeginArray();
    for (const TermAnswer& term : group.terms) {
      out.BeginObject().Key("text").String(term.text).Key("verdict").String(Name(term.verdict));
      out.Key("reason").String(term.reason).Key("depth").Uint(term.depth).EndObject();
    }
    out.EndArray().EndObject();
  }
  out.EndArray();
}

std::string DecidingTerms(const GroupAnswer& group) {
  const std::vector<TermAnswer>& terms = group.terms;
  std::vector<std::string> parts;
  for (size_t i = 0; i < terms.size();) {
    const TermAnswer& term = terms[i];
    size_t end = i + 1;
    while (end < terms.size() && terms[end].depth > term.depth) ++end;
    // Below a `not`, the terms that agree with the verdict are the ones that speak against it.
    const bool descend = end > i + 1 && !Lower(term.text).starts_with("not ");
    if (term.verdict == group.verdict && !descend) {
      std::string part = term.reason.empty() ? term.text : Cat(term.text, ": ", term.reason);
      if (std::find(parts.begin(), parts.end(), part) == parts.end()) {
        parts.push_back(std::move(part));
      }
    }
    i = term.verdict == group.verdict && descend ? i + 1 : end;
  }
  return JoinFew(std::move(parts), " | ");
}

std::string DecidingGroups(const Answer& answer) {
  std::vector<std::string> parts;
  if (!answer.summary.empty()) parts.push_back(answer.summary);
  for (const GroupAnswer& group : answer.groups) {
    if (group.verdict != answer.verdict) continue;
    if (group.label.empty()) {
      parts.push_back(DecidingTerms(group));
    } else if (answer.verdict == Truth::kYes) {
      parts.push_back(group.label);
    } else {
      parts.push_back(Cat(group.label, ": ", DecidingTerms(group)));
    }
  }
  return JoinFew(std::move(parts), "; ");
}

}  // namespace capsd::cli
