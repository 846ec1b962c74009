#include "server/publish/export_file.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/export/export.h"

namespace capsd {
namespace {

bool IsProbing(const Snapshot& snapshot) {
  const auto probing = [](const Backend& part) { return part.state == BackendState::kProbing; };
  return std::any_of(snapshot.backends.begin(), snapshot.backends.end(), probing) ||
         (snapshot.library_scan && probing(*snapshot.library_scan));
}

}  // namespace

// The differences are unsigned, so a clock that was set back reads as a long time.
bool ExportFile::ShouldWrite(const Snapshot& snapshot, uint64_t now_seconds,
                             uint64_t expiry_seconds) {
  if (!IsProbing(snapshot)) {
    probing_since_.reset();
  } else if (!probing_since_) {
    probing_since_ = now_seconds;
  }
  if (probing_since_ && now_seconds - *probing_since_ < kExportPatienceSeconds) return false;
  return snapshot.generation != generation_ || now_seconds - written_at_ >= expiry_seconds / 3 ||
         !file_.intact();
}

std::vector<std::string> ExportFile::Update(const std::shared_ptr<const Snapshot>& snapshot,
                                            const GateSet& gates, const Catalog& catalog,
                                            uint64_t now_seconds, uint64_t expiry_seconds) {
  if (!ShouldWrite(*snapshot, now_seconds, expiry_seconds)) return {};
  generation_ = snapshot->generation;
  written_at_ = now_seconds;

  auto exported = Export(format_, snapshot, gates, catalog,
                         {.now_seconds = now_seconds, .expiry_seconds = expiry_seconds});
  std::vector<std::string> problems;
  if (!exported) {
    file_.Remove();
    problems.push_back(exported.error().message);
  } else if (const Status written = file_.Write(exported->text); !written) {
    problems.push_back(Cat("cannot write ", written.error().message));
  } else {
    problems = std::move(exported->warnings);
  }
  if (problems == problems_) return {};
  problems_ = problems;
  return problems;
}

}  // namespace capsd
