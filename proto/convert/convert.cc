#include "proto/convert/convert.h"

#include <google/protobuf/util/json_util.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/codec/snapshot_json.h"
#include "proto/convert/wire_text.h"

namespace capsd {
namespace {

constexpr std::pair<FactKey::Kind, v1::JobFact::Kind> kFactKinds[] = {
    {FactKey::Kind::kEnv, v1::JobFact::KIND_ENV},
    {FactKey::Kind::kPackage, v1::JobFact::KIND_PACKAGE},
    {FactKey::Kind::kSymbol, v1::JobFact::KIND_SYMBOL},
};

v1::Verdict ToVerdict(Truth truth) {
  if (truth == Truth::kUnknown) return v1::VERDICT_UNKNOWN;
  return truth == Truth::kYes ? v1::VERDICT_YES : v1::VERDICT_NO;
}

Truth FromVerdict(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_YES) return Truth::kYes;
  return verdict == v1::VERDICT_NO ? Truth::kNo : Truth::kUnknown;
}

}  // namespace

Result<v1::Snapshot> ToProto(const Snapshot& snapshot) {
  v1::Snapshot message;
  const auto status =
      google::protobuf::util::JsonStringToMessage(ToJson(snapshot, JsonStyle::kCompact), &message);
  if (!status.ok()) return Error{Cat("the snapshot does not fit its proto: ", status.ToString())};
  return message;
}

Result<Snapshot> FromProto(const v1::Snapshot& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) return Error{Cat("the snapshot has no JSON form: ", status.ToString())};
  return ParseSnapshot(std::move(json));
}

v1::Gate ToProto(const Gate& gate) {
  v1::Gate message;
  message.set_name(ToWire(gate.name));
  message.set_requirement(ToWire(gate.requirement));
  if (!gate.description.empty()) message.set_description(ToWire(gate.description));
  if (!gate.file.empty()) message.set_file(ToWire(gate.file));
  if (gate.line) message.set_line(*gate.line);
  return message;
}

Gate FromProto(const v1::Gate& message) {
  return {.name = FromWire(message.name()),
          .requirement = FromWire(message.requirement()),
          .description = FromWire(message.description()),
          .file = FromWire(message.file()),
          .line = message.has_line() ? std::optional(message.line()) : std::nullopt};
}

v1::JobFact ToProto(const JobFact& fact) {
  v1::JobFact message;
  for (const auto& [kind, wire_kind] : kFactKinds) {
    if (kind == fact.key.kind) message.set_kind(wire_kind);
  }
  message.set_name(ToWire(fact.key.name));
  message.set_symbol(ToWire(fact.key.symbol));
  if (fact.present != Truth::kUnknown) message.set_present(fact.present == Truth::kYes);
  message.set_value(ToWire(fact.value));
  message.set_detail(ToWire(fact.detail));
  return message;
}

std::optional<JobFact> FromProto(const v1::JobFact& message) {
  for (const auto& [kind, wire_kind] : kFactKinds) {
    if (wire_kind != message.kind()) continue;
    return JobFact{.key = {kind, FromWire(message.name()), FromWire(message.symbol())},
                   .present = message.has_present() ? ToTruth(message.present()) : Truth::kUnknown,
                   .value = FromWire(message.value()),
                   .detail = FromWire(message.detail())};
  }
  return std::nullopt;
}

v1::CheckResponse ToProto(const Answer& answer) {
  v1::CheckResponse message;
  message.set_verdict(ToVerdict(answer.verdict));
  message.set_reason(ValidUtf8(FormatAnswer(answer)));
  message.set_summary(ToWire(answer.summary));
  for (const GroupAnswer& group : answer.groups) {
    v1::DeviceGroup& out = *message.add_groups();
    out.set_label(ToWire(group.label));
    out.mutable_devices()->Add(group.devices.begin(), group.devices.end());
    out.set_verdict(ToVerdict(group.verdict));
    for (const TermAnswer& term : group.terms) {
      v1::Term& term_out = *out.add_terms();
      term_out.set_text(ToWire(term.text));
      term_out.set_verdict(ToVerdict(term.verdict));
      term_out.set_reason(ToWire(term.reason));
      term_out.set_depth(term.depth);
    }
  }
  for (const FactKey& key : answer.wanted_facts) {
    *message.add_wanted_facts() = ToProto(JobFact{.key = key});
  }
  message.set_job_runtime_may_differ(answer.job_runtime_may_differ);
  return message;
}

Answer FromProto(const v1::CheckResponse& message) {
  Answer answer{.verdict = FromVerdict(message.verdict()),
                .summary = FromWire(message.summary()),
                .job_runtime_may_differ = message.job_runtime_may_differ()};
  for (const v1::DeviceGroup& group : message.groups()) {
    GroupAnswer out{.label = FromWire(group.label()),
                    .devices = {group.devices().begin(), group.devices().end()},
                    .verdict = FromVerdict(group.verdict())};
    for (const v1::Term& term : group.terms()) {
      out.terms.push_back({.text = FromWire(term.text()),
                           .verdict = FromVerdict(term.verdict()),
                           .reason = FromWire(term.reason()),
                           .depth = std::min<uint32_t>(term.depth(), 2 * kMaxRequirementDepth)});
    }
    answer.groups.push_back(std::move(out));
  }
  for (const v1::JobFact& wanted : message.wanted_facts()) {
    if (auto fact = FromProto(wanted)) answer.wanted_facts.push_back(std::move(fact->key));
  }
  return answer;
}

}  // namespace capsd
