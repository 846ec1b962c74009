// What the fuzz targets share. Each defines Fuzz, and checks more than that nothing crashes.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "common/base/text.h"
#include "common/requirement/evaluate.h"

#define CAPSD_FUZZ_CHECK(condition)                                                \
  do {                                                                             \
    if (!(condition)) {                                                            \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                \
    }                                                                              \
  } while (false)

namespace capsd {

void Fuzz(std::string_view input);

// Lines of valid UTF-8 with nothing that could steer a terminal.
inline void CheckSafeText(std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) CAPSD_FUZZ_CHECK(Printable(line) == line);
}

inline void CheckView(const View& view) {
  CAPSD_FUZZ_CHECK(view.least_extra <= view.most_extra);
  CAPSD_FUZZ_CHECK(view.known + view.most_extra <= view.devices.size());
  CAPSD_FUZZ_CHECK(!view.devices.empty() || !view.note.empty());
  for (const ViewDevice& entry : view.devices) {
    CAPSD_FUZZ_CHECK(entry.device->vendor == view.snapshot->devices.at(entry.node_index).vendor);
  }
}

inline void CheckAnswers(const Requirement& requirement, const View& view, const JobFacts& facts) {
  for (const Scope scope : {Scope::All(), Scope::OneDevice(1), Scope::AtLeast(2)}) {
    const Answer answer = Explain(requirement, view, facts, scope);
    CAPSD_FUZZ_CHECK(answer.verdict == Decide(requirement, view, facts, scope));
    CAPSD_FUZZ_CHECK(answer.wanted_facts.empty() || answer.verdict == Truth::kUnknown);
    CheckSafeText(FormatAnswer(answer));
  }
}

}  // namespace capsd
