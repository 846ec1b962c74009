// The values of terms about the asking job.
#include "common/base/text.h"
#include "common/requirement/comparison.h"
#include "common/requirement/term_value.h"

namespace capsd {
namespace {

using Known = JobFacts::Known;

// The first fact that is not known to be absent, else the last. Null if it was not supplied.
const Known* Deciding(const JobTerm& term, const JobFacts& facts) {
  const Known* known = nullptr;
  for (const FactKey& key : term.keys) {
    known = facts.Find(key);
    if (known == nullptr || known->fact.present != Truth::kNo) break;
  }
  return known;
}

std::string DetailOr(const JobFact& fact, std::string_view otherwise) {
  return std::string(fact.detail.empty() ? otherwise : fact.detail);
}

Truth PackageValue(const JobTerm& term, const Known& known, std::string* reason) {
  const JobFact& fact = known.fact;
  if (fact.present == Truth::kNo) {
    return Because(Truth::kNo, reason, [&] { return DetailOr(fact, "not installed"); });
  }
  if (!term.versions.values.empty() && !known.version) {
    return Because(Truth::kUnknown, reason, [&] {
      return Cat(fact.key.name, " has the malformed version ", Quoted(fact.value));
    });
  }
  bool matches = term.versions.values.empty();
  for (const PackageSpecifier& specifier : term.versions.values) {
    matches = matches || specifier.Matches(*known.version);
  }
  return Because(ToTruth(matches != term.versions.excluded), reason,
                 [&] { return Cat(fact.key.name, ' ', fact.value); });
}

Truth VariableValue(const JobTerm& term, const JobFact& fact, std::string* reason) {
  const bool numeric = !term.numbers.values.empty();
  const bool is_set = fact.present == Truth::kYes;
  if (!numeric && term.texts.values.empty()) {
    return Because(ToTruth(is_set && !fact.value.empty()), reason, [&] {
      return !is_set ? "not set" : fact.value.empty() ? "set but empty" : "set";
    });
  }
  // Empty text is text, but it is no number.
  const bool has_value = is_set && !(numeric && fact.value.empty());
  if (!has_value && !term.default_value) {
    return Because(ToTruth(term.numbers.excluded || term.texts.excluded), reason,
                   [] { return "not set"; });
  }
  const std::string& value = has_value ? fact.value : *term.default_value;
  const auto describe = [&] { return Cat(has_value ? "set to " : "not set, so ", Quoted(value)); };
  if (!numeric) {
    const auto equal = [&](const std::string& text) { return EqualIf(value == text); };
    return Because(Holds(term.texts, equal), reason, describe);
  }
  const auto number = ParseWholeNumber(value);
  if (!number) {
    return Because(Truth::kUnknown, reason,
                   [&] { return describe() + ", which is not a whole number"; });
  }
  const auto order = [&](int64_t other) { return OrderOf(*number, other); };
  return Because(Holds(term.numbers, order), reason, describe);
}

}  // namespace

bool AwaitsFact(const JobTerm& term, const JobFacts& facts) {
  return Deciding(term, facts) == nullptr;
}

Truth ValueOf(const JobTerm& term, const JobFacts& facts, std::string* reason) {
  const Known* known = Deciding(term, facts);
  if (known == nullptr) return Because(Truth::kUnknown, reason, [] { return "not looked up"; });
  const JobFact& fact = known->fact;
  if (fact.present == Truth::kUnknown) {
    return Because(Truth::kUnknown, reason,
                   [&] { return DetailOr(fact, "the job could not tell"); });
  }
  if (fact.key.kind == FactKey::Kind::kPackage) return PackageValue(term, *known, reason);
  if (fact.key.kind == FactKey::Kind::kEnv) return VariableValue(term, fact, reason);
  return Because(fact.present, reason, [&] {
    return DetailOr(fact, fact.present == Truth::kYes ? "it imports" : "it does not import");
  });
}

}  // namespace capsd
