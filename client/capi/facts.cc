// Job facts: supplying them, and looking up a package.
#include <algorithm>

#include "client/capi/boundary.h"
#include "client/capi/types.h"
#include "client/local/fact_finder.h"

namespace capsd::capi {
namespace {

struct OwnedFact : capsd_fact {
  explicit OwnedFact(JobFact found) : storage(std::move(found)) {
    static_cast<capsd_fact&>(*this) = ToPublic(storage.key);
    present = ToVerdict(storage.present);
    value = storage.value.c_str();
    detail = storage.detail.c_str();
  }
  JobFact storage;
};

}  // namespace

extern "C" CAPSD_API bool capsd_supply(capsd_view* view, const capsd_fact* fact,
                                       capsd_error** error) {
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

extern "C" CAPSD_API capsd_fact* capsd_package(const capsd_view* view, const char* name,
                                               capsd_error** error) {
  return Guarded(error, [&]() -> capsd_fact* {
    if (view == nullptr) return FailOnNull(error, "view");
    if (name == nullptr) return FailOnNull(error, "name");
    const FactKey key{FactKey::Kind::kPackage, NormalizePackageName(name)};
    std::vector<JobFact> found =
        FindJobFacts({key}, view->inquiry->environment(), view->inquiry->options().python);
    if (found.empty()) found.push_back({.key = key, .detail = "the view has no python option"});
    return New<OwnedFact>(std::move(found.front()));
  });
}

extern "C" CAPSD_API size_t capsd_release_numbers(const char* version, uint64_t* numbers,
                                                  size_t capacity) {
  return Guarded(nullptr, size_t{0}, [&]() -> size_t {
    const std::optional<PackageVersion> parsed =
        PackageVersion::Parse(version == nullptr ? "" : version);
    if (!parsed) return 0;
    const std::vector<uint64_t>& release = parsed->release();
    if (numbers != nullptr)
      std::copy_n(release.begin(), std::min(capacity, release.size()), numbers);
    return release.size();
  });
}

}  // namespace capsd::capi
