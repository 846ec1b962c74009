#include "client/capi/facts.h"

#include <algorithm>

#include "client/capi/boundary.h"
#include "client/local/fact_finder.h"
#include "common/base/text.h"

namespace capsd::capi {
namespace {

// The public kinds are the model's, counted from 1.
constexpr int32_t ToPublic(FactKey::Kind kind) { return static_cast<int32_t>(kind) + 1; }
static_assert(ToPublic(FactKey::Kind::kEnv) == CAPSD_FACT_ENV);
static_assert(ToPublic(FactKey::Kind::kPackage) == CAPSD_FACT_PACKAGE);
static_assert(ToPublic(FactKey::Kind::kSymbol) == CAPSD_FACT_SYMBOL);

std::string Text(const char* text) { return text == nullptr ? "" : text; }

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

struct OwnedFact : capsd_fact {
  explicit OwnedFact(JobFact found) : storage(std::move(found)) {
    static_cast<capsd_fact&>(*this) = capi::ToPublic(storage.key);
    present = ToVerdict(storage.present);
    value = storage.value.c_str();
    detail = storage.detail.c_str();
  }
  JobFact storage;
};

}  // namespace

capsd_fact ToPublic(const FactKey& key) {
  return {ToPublic(key.kind), CAPSD_UNKNOWN, key.name.c_str(), key.symbol.c_str(), "", ""};
}

extern "C" bool capsd_supply(capsd_view* view, const capsd_fact* fact, capsd_error** error) {
  return Guarded(error, false, [&] {
    if (view == nullptr || fact == nullptr) {
      FailOnNull(error, view == nullptr ? "view" : "fact");
      return false;
    }
    Result<JobFact> job_fact = FromPublic(*fact);
    if (!job_fact) {
      Fail(error, CAPSD_ERROR_ARGUMENT, job_fact.error().message);
      return false;
    }
    view->inquiry->Supply(std::move(*job_fact));
    return true;
  });
}

extern "C" capsd_fact* capsd_package(const capsd_view* view, const char* name,
                                     capsd_error** error) {
  return Guarded(error, [&]() -> capsd_fact* {
    if (view == nullptr) return FailOnNull(error, "view");
    if (name == nullptr) return FailOnNull(error, "name");
    const FactKey key{FactKey::Kind::kPackage, NormalizePackageName(name)};
    std::vector<JobFact> found =
        FindJobFacts({key}, Environment::Current(), view->inquiry->options().python);
    if (found.empty()) found.push_back({.key = key, .detail = "the view has no python option"});
    return New<OwnedFact>(std::move(found.front()));
  });
}

extern "C" size_t capsd_release_numbers(const char* version, uint64_t* numbers, size_t capacity) {
  return Guarded(nullptr, size_t{0}, [&]() -> size_t {
    const std::optional<PackageVersion> parsed = PackageVersion::Parse(Text(version));
    if (!parsed) return 0;
    const std::vector<uint64_t>& release = parsed->release();
    if (numbers != nullptr)
      std::copy_n(release.begin(), std::min(capacity, release.size()), numbers);
    return release.size();
  });
}

}  // namespace capsd::capi
