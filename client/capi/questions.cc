// Compiling requirements, and putting them to a view.
#include "client/capi/boundary.h"
#include "client/capi/facts.h"
#include "common/base/text.h"

namespace capsd::capi {
namespace {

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

struct OwnedAnswer : capsd_answer {
  explicit OwnedAnswer(SourcedAnswer given)
      : reason_text(FormatAnswer(given.answer)),
        source_text(Describe(*given.source)),
        kind_text(Name(given.source->kind)),
        keys(std::move(given.answer.wanted_facts)) {
    facts.reserve(keys.size());
    for (const FactKey& key : keys) facts.push_back(ToPublic(key));
    verdict = ToVerdict(given.answer.verdict);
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

// `view`, or if that is null a new one, which `opened` then owns.
const capsd_view* ViewOrNew(const capsd_view* view, Owned<capsd_view>& opened,
                            capsd_error** error) {
  if (view != nullptr) return view;
  opened.reset(capsd_open(nullptr, nullptr, error));
  return opened.get();
}

}  // namespace

extern "C" capsd_requirement* capsd_compile(const capsd_view* view, const char* requirement,
                                            capsd_error** error) {
  return Guarded(error, [&]() -> capsd_requirement* {
    if (view == nullptr) return FailOnNull(error, "view");
    if (requirement == nullptr) return FailOnNull(error, "requirement");
    Result<Requirement> compiled = view->inquiry->Compile(requirement);
    if (!compiled) return Fail(error, CAPSD_ERROR_REQUIREMENT, compiled.error().message);
    return New<capsd_requirement>(std::move(*compiled));
  });
}

extern "C" capsd_verdict capsd_test(const capsd_view* view, const capsd_requirement* requirement,
                                    capsd_scope scope, uint32_t number) {
  const std::optional<Scope> devices = ToScope(scope, number);
  if (view == nullptr || requirement == nullptr || !devices) return CAPSD_UNKNOWN;
  return Guarded(nullptr, capsd_verdict{CAPSD_UNKNOWN}, [&] {
    return ToVerdict(view->inquiry->Test(requirement->requirement, *devices));
  });
}

extern "C" capsd_answer* capsd_explain(const capsd_view* view, const capsd_requirement* requirement,
                                       capsd_scope scope, uint32_t number, capsd_error** error) {
  return Guarded(error, [&]() -> capsd_answer* {
    if (view == nullptr) return FailOnNull(error, "view");
    if (requirement == nullptr) return FailOnNull(error, "requirement");
    const std::optional<Scope> devices = ToScope(scope, number);
    if (!devices) return FailOnScope(error);
    return New<OwnedAnswer>(view->inquiry->Check(requirement->requirement, *devices));
  });
}

extern "C" capsd_answer* capsd_check(const capsd_view* view, const char* requirement,
                                     capsd_scope scope, uint32_t number, capsd_error** error) {
  Owned<capsd_view> opened;
  view = ViewOrNew(view, opened, error);
  if (view == nullptr) return nullptr;
  const Owned<capsd_requirement> compiled(capsd_compile(view, requirement, error));
  return compiled ? capsd_explain(view, compiled.get(), scope, number, error) : nullptr;
}

extern "C" ptrdiff_t capsd_select(const capsd_view* view, const char* const* requirements,
                                  size_t count, capsd_scope scope, uint32_t number,
                                  capsd_error** error) {
  constexpr ptrdiff_t kFailed = -1;
  return Guarded(error, kFailed, [&] {
    const std::optional<Scope> devices = ToScope(scope, number);
    if (!devices || (requirements == nullptr && count > 0)) {
      devices ? FailOnNull(error, "list of requirements") : FailOnScope(error);
      return kFailed;
    }
    Owned<capsd_view> opened;
    view = ViewOrNew(view, opened, error);
    if (view == nullptr) return kFailed;
    std::vector<Owned<capsd_requirement>> compiled(count);
    for (size_t i = 0; i < count; ++i) {
      compiled[i].reset(capsd_compile(view, requirements[i], error));
      if (!compiled[i]) return kFailed;
    }
    ptrdiff_t index = 0;
    for (const Owned<capsd_requirement>& candidate : compiled) {
      if (view->inquiry->Test(candidate->requirement, *devices) == Truth::kYes) break;
      ++index;
    }
    return index;
  });
}

}  // namespace capsd::capi
