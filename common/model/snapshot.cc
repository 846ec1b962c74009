#include "common/model/snapshot.h"

namespace capsd {
namespace {

constexpr char kStateNames[][10] = {"probing", "ok", "absent", "denied", "failed", "timed_out"};

}  // namespace

std::string_view Name(BackendState state) { return kStateNames[static_cast<size_t>(state)]; }

BackendState ParseBackendState(std::string_view name) {
  for (size_t i = 0; i < std::size(kStateNames); ++i) {
    if (EqualsIgnoringCase(name, kStateNames[i])) return static_cast<BackendState>(i);
  }
  return BackendState::kFailed;
}

const Backend* Snapshot::BackendOf(Vendor vendor) const {
  for (const Backend& backend : backends) {
    if (backend.name == Info(vendor).runtime) return &backend;
  }
  return nullptr;
}

}  // namespace capsd
