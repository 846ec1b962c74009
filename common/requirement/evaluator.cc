#include "common/requirement/evaluator.h"

#include <algorithm>

#include "common/requirement/term_value.h"

namespace capsd {
namespace {

using Kind = ExpressionNode::Kind;

size_t Excess(size_t a, size_t b) { return a > b ? a - b : 0; }

// How many devices gave each verdict.
struct Tally {
  size_t yes = 0;
  size_t unknown = 0;
  size_t no = 0;

  void Add(Truth truth, size_t count) {
    (truth == Truth::kYes ? yes : truth == Truth::kNo ? no : unknown) += count;
  }
  size_t total() const { return yes + unknown + no; }
};

// The verdicts of the devices that count.
struct Census {
  Tally certain;
  Tally candidates;
  size_t least = 0;  // From `least` to `most` of the candidates are there.
  size_t most = 0;
  std::optional<Truth> unlisted;  // Of any device that nobody could list, if there may be one.

  Truth All() const {
    const size_t hopeful = std::min(most, candidates.yes + candidates.unknown);
    if (certain.no > 0 || least > hopeful) return Truth::kNo;
    if (certain.total() + hopeful == 0 && unlisted.value_or(Truth::kNo) == Truth::kNo) {
      return Truth::kNo;
    }
    const bool none_can_fail = certain.unknown == 0 &&
                               (most == 0 || candidates.yes == candidates.total()) &&
                               unlisted.value_or(Truth::kYes) == Truth::kYes;
    return none_can_fail && certain.total() + least > 0 ? Truth::kYes : Truth::kUnknown;
  }

  Truth AtLeast(size_t count) const {
    if (certain.yes + Excess(least, candidates.unknown + candidates.no) >= count)
      return Truth::kYes;
    const size_t possible =
        certain.yes + certain.unknown + std::min(most, candidates.yes + candidates.unknown);
    const bool may_pass = possible >= count || unlisted.value_or(Truth::kNo) != Truth::kNo;
    return may_pass ? Truth::kUnknown : Truth::kNo;
  }
};

}  // namespace

bool Evaluator::HasLeeway(const Term& term, const Device* device, Leeway::Facts facts) const {
  if (facts == Leeway::Facts::kUnsuppliedJobFacts) {
    const auto* job_term = std::get_if<JobTerm>(&term);
    return job_term != nullptr && AwaitsFact(*job_term, facts_);
  }
  const auto* flag = std::get_if<FlagTerm>(std::get_if<DeviceTerm>(&term));
  return flag != nullptr && flag->flag == FlagTerm::Flag::kUsable && device != nullptr &&
         device->usable != true;
}

Truth Evaluator::Value(const Term& term, const Device* device, std::string* reason) const {
  if (const auto* device_term = std::get_if<DeviceTerm>(&term)) {
    if (device != nullptr) return ValueOf(*device_term, *device, *view_.snapshot, reason);
    return Because(Truth::kUnknown, reason, [] { return "no such GPU is listed"; });
  }
  if (const auto* job_term = std::get_if<JobTerm>(&term)) return ValueOf(*job_term, facts_, reason);
  return ValueOf(std::get<NodeTerm>(term), *view_.snapshot, reason);
}

Truth Evaluator::Value(const ExpressionNode& node, const Device* device, Leeway leeway) const {
  if (node.kind == Kind::kTerm) {
    if (leeway.facts != Leeway::Facts::kNone && HasLeeway(node.term, device, leeway.facts)) {
      return leeway.toward;
    }
    return Value(node.term, device, nullptr);
  }
  if (node.kind == Kind::kGate) return Value(node.gate->root, device, leeway);
  if (node.kind == Kind::kNot) {
    return Not(Value(node.operands[0], device, {leeway.facts, Not(leeway.toward)}));
  }
  const Truth decisive = node.kind == Kind::kAnd ? Truth::kNo : Truth::kYes;
  Truth result = Not(decisive);
  for (const ExpressionNode& operand : node.operands) {
    const Truth value = Value(operand, device, leeway);
    if (value == decisive) return value;
    if (value == Truth::kUnknown) result = value;
  }
  return result;
}

bool Evaluator::Concerns(Scope scope, size_t position) const {
  if (scope.kind != Scope::Kind::kDevice) return view_.devices[position].counts;
  if (scope.number < view_.known) return position == scope.number;
  return position >= view_.known && scope.number < view_.known + view_.most_extra;
}

Truth Evaluator::OneDevice(const ExpressionNode& root, size_t ordinal, Leeway leeway) const {
  if (ordinal < view_.known) return Value(root, view_.devices[ordinal].device, leeway);
  // The verdict stands only if it is the same whichever device has this ordinal, or if none has.
  std::optional<Truth> agreed;
  const auto add = [&](Truth truth) { agreed = Agreed(agreed.value_or(truth), truth); };
  if (ordinal >= view_.known + view_.least_extra) add(Truth::kNo);
  if (view_.open_ended) add(Value(root, nullptr, leeway));
  if (ordinal < view_.known + view_.most_extra) {
    for (size_t i = view_.known; i < view_.devices.size(); ++i) {
      add(Value(root, view_.devices[i].device, leeway));
    }
  }
  return agreed.value_or(Truth::kUnknown);
}

Truth Evaluator::Verdict(const Expression& expression, Scope scope, Leeway leeway) const {
  const ExpressionNode& root = expression.root;
  if (!expression.names_device_fact) return Value(root, nullptr, leeway);
  if (scope.kind == Scope::Kind::kDevice) return OneDevice(root, scope.number, leeway);

  Census census{.least = view_.least_extra, .most = view_.most_extra};
  const std::vector<ViewDevice>& devices = view_.devices;
  for (size_t first = 0, end = 0; first < devices.size(); first = end) {
    const ViewDevice& entry = devices[first];
    const size_t last_end = first < view_.known ? view_.known : devices.size();
    while (end < last_end && devices[end].representative == entry.representative) ++end;
    if (entry.counts) {
      Tally& tally = first < view_.known ? census.certain : census.candidates;
      tally.Add(Value(root, entry.device, leeway), end - first);
    } else if (first >= view_.known) {
      census.least = Excess(census.least, end - first);
    }
  }
  if (view_.open_ended) census.unlisted = Value(root, nullptr, leeway);
  return scope.kind == Scope::Kind::kAll ? census.All() : census.AtLeast(scope.number);
}

}  // namespace capsd
