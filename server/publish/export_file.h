// A scheduler's file, kept current and written again well before its expiry.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/catalog/catalog.h"
#include "common/model/snapshot.h"
#include "common/requirement/gates.h"
#include "server/publish/published_file.h"

namespace capsd {

// Labels that vanish for the length of a probe would evict DaemonSet pods, so the file waits this
// many seconds for a probe to end before it says that the facts are unknown.
inline constexpr uint64_t kExportPatienceSeconds = 10;

class ExportFile {
 public:
  ExportFile(std::string format, std::string path)
      : format_(std::move(format)), file_(std::move(path)) {}

  const std::string& format() const { return format_; }
  const std::string& path() const { return file_.path(); }

  // Writes the file if it is missing, older than a third of its expiry, or of another generation.
  // Returns the problems that it has not returned the last time; after a failure it tries again
  // at the next call.
  std::vector<std::string> Update(const std::shared_ptr<const Snapshot>& snapshot,
                                  const GateSet& gates, const Catalog& catalog,
                                  uint64_t now_seconds, uint64_t expiry_seconds);

  void Remove() { file_.Remove(); }

 private:
  bool ShouldWrite(const Snapshot& snapshot, uint64_t now_seconds, uint64_t expiry_seconds);

  std::string format_;
  PublishedFile file_;
  std::optional<uint64_t> generation_;
  uint64_t written_at_ = 0;
  std::optional<uint64_t> probing_since_;
  std::vector<std::string> problems_;
};

}  // namespace capsd
