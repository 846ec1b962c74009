// Gates files, and catalog files, which have the same syntax.
#include "tests/fuzz/fuzz.h"

namespace capsd {

void Fuzz(std::string_view input) {
  static const auto catalog = std::make_shared<const Catalog>(Catalog::BuiltIn());
  Catalog amended = *catalog;
  if (const Status added = amended.Add(input, "file"); !added) {
    CheckSafeText(added.error().message);
    CAPSD_FUZZ_CHECK(amended.revision() == catalog->revision());
  }

  const auto gates = ParseGates(input, "file");
  if (!gates) return CheckSafeText(gates.error().message);
  const auto set = std::make_shared<GateSet>();
  set->Add(*gates);
  CAPSD_FUZZ_CHECK(set->all().size() == gates->size());
  const Vocabulary vocabulary = {.catalog = [] { return catalog; },
                                 .gates = [&] { return std::shared_ptr<const GateSet>(set); }};
  if (const Status checked = CheckGates(*gates, vocabulary); !checked) {
    CAPSD_FUZZ_CHECK(checked.error().message.starts_with("file:"));
    return CheckSafeText(checked.error().message);
  }
  for (const Gate& gate : *gates)
    CAPSD_FUZZ_CHECK(Requirement::Compile(gate.requirement, vocabulary));
}

}  // namespace capsd
