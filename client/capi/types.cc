#include "client/capi/types.h"

#include "client/capi/boundary.h"
#include "common/base/text.h"

namespace capsd::capi {
namespace {

// The public kinds are the model's, counted from 1.
constexpr int32_t PublicKind(FactKey::Kind kind) { return static_cast<int32_t>(kind) + 1; }
static_assert(PublicKind(FactKey::Kind::kEnv) == CAPSD_FACT_ENV);
static_assert(PublicKind(FactKey::Kind::kPackage) == CAPSD_FACT_PACKAGE);
static_assert(PublicKind(FactKey::Kind::kSymbol) == CAPSD_FACT_SYMBOL);

std::string Text(const char* text) { return text == nullptr ? "" : text; }

const char* KnownText(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

int64_t KnownNumber(std::optional<uint64_t> number) {
  return number && *number <= INT64_MAX ? static_cast<int64_t>(*number) : -1;
}

struct OwnedAnswer : capsd_answer {
  OwnedAnswer(Answer answer, std::string described, SourceKind kind)
      : reason_text(FormatAnswer(answer)),
        source_text(std::move(described)),
        kind_text(Name(kind)),
        keys(std::move(answer.wanted_facts)) {
    facts.reserve(keys.size());
    for (const FactKey& key : keys) facts.push_back(ToPublic(key));
    verdict = ToVerdict(answer.verdict);
    reason = reason_text.c_str();
    source = source_text.c_str();
    source_kind = kind_text.c_str();
    wanted_count = facts.size();
    wanted = facts.data();
  }
  std::string reason_text;
  std::string source_text;
  std::string kind_text;
  std::vector<FactKey> keys;
  std::vector<capsd_fact> facts;
};

}  // namespace

capsd_fact ToPublic(const FactKey& key) {
  return {PublicKind(key.kind), CAPSD_UNKNOWN, key.name.c_str(), key.symbol.c_str(), "", ""};
}

Result<JobFact> FromPublic(const capsd_fact& fact) {
  if (fact.kind < CAPSD_FACT_ENV || fact.kind > CAPSD_FACT_SYMBOL) {
    return Error{Cat(fact.kind, " is no CAPSD_FACT_* kind")};
  }
  if (fact.present < CAPSD_UNKNOWN || fact.present > CAPSD_YES) {
    return Error{Cat(fact.present, " is no verdict")};
  }
  JobFact job_fact{.key = {static_cast<FactKey::Kind>(fact.kind - 1), Text(fact.name)},
                   .value = Text(fact.value),
                   .detail = Text(fact.detail)};
  FactKey& key = job_fact.key;
  if (key.name.empty()) return Error{"a fact needs a name"};
  if (key.kind == FactKey::Kind::kPackage) key.name = NormalizePackageName(key.name);
  if (key.kind == FactKey::Kind::kSymbol) key.symbol = Text(fact.symbol);
  if (fact.present != CAPSD_UNKNOWN) job_fact.present = ToTruth(fact.present == CAPSD_YES);
  return job_fact;
}

capsd_device ToPublic(const Device& device, const std::string& arch) {
  return {.vendor = Name(device.vendor).data(),
          .arch = KnownText(arch),
          .family = KnownText(device.family),
          .name = KnownText(device.name),
          .uuid = KnownText(device.uuid),
          .pci_address = KnownText(device.pci_address),
          .memory_bytes = KnownNumber(device.memory_bytes),
          .shared_memory_bytes = KnownNumber(device.shared_memory_bytes),
          .l2_cache_bytes = KnownNumber(device.l2_cache_bytes),
          .compute_units = KnownNumber(device.compute_units),
          .warp_size = KnownNumber(device.warp_size),
          .numa_node = KnownNumber(device.numa_node),
          .integrated = ToVerdict(ToTruth(device.integrated)),
          .partition = ToVerdict(ToTruth(device.partition)),
          .usable = ToVerdict(ToTruth(device.usable))};
}

std::optional<Scope> ToScope(capsd_scope scope, uint32_t number) {
  if (scope == CAPSD_ALL && number == 0) return Scope::All();
  if (scope == CAPSD_DEVICE) return Scope::OneDevice(number);
  if (scope == CAPSD_AT_LEAST && number > 0) return Scope::AtLeast(number);
  return std::nullopt;
}

std::nullptr_t FailOnScope(capsd_error** error) {
  return Fail(error, CAPSD_ERROR_ARGUMENT,
              "the scope must be CAPSD_ALL with 0, CAPSD_DEVICE with an ordinal, or "
              "CAPSD_AT_LEAST with 1 or more");
}

Result<bool> ParseSwitch(std::string_view name, std::string_view value) {
  if (EqualsIgnoringCase(value, "on")) return true;
  if (EqualsIgnoringCase(value, "off")) return false;
  return Error{Cat("option ", name, " is on or off, not ", Quoted(value))};
}

capsd_answer* NewAnswer(Answer answer, std::string source, SourceKind kind) {
  return New<OwnedAnswer>(std::move(answer), std::move(source), kind);
}

}  // namespace capsd::capi
