#include "tests/fuzz/fuzz.h"
#include "tests/support/imagined_node.h"

namespace capsd {

void Fuzz(std::string_view input) {
  static const View view = NodeView(Share(ImagineNode("sm_90 gfx942 pvc sm_130")));
  static const auto catalog = std::make_shared<const Catalog>(Catalog::BuiltIn());
  static const auto gates = std::make_shared<const GateSet>(GateSet::BuiltIn());
  const auto requirement = Requirement::Compile(
      input, {.catalog = [] { return catalog; }, .gates = [] { return gates; }});
  if (!requirement) {
    CAPSD_FUZZ_CHECK(Split(requirement.error().message, '\n').size() == 3);
    return CheckSafeText(requirement.error().message);
  }
  JobFacts facts;
  CheckAnswers(*requirement, view, facts);
  for (const FactKey& key : WantedFacts(*requirement, view, facts, Scope::AtLeast(1))) {
    facts.Add({key, Truth::kYes, "2"});
  }
  CheckAnswers(*requirement, view, facts);
}

}  // namespace capsd
