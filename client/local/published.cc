#include "client/local/published.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/codec/snapshot_json.h"
#include "common/os/file.h"
#include "common/os/host.h"
#include "common/os/locations.h"

namespace capsd {
namespace {

// In a directory that all may write, such as /tmp, anyone could have put the file there.
bool HasTrustedOwner(const struct stat& file, const std::string& directory) {
  if (file.st_uid == 0 || file.st_uid == ::geteuid()) return true;
  struct stat parent = {};
  return ::stat(directory.c_str(), &parent) == 0 && parent.st_uid == file.st_uid;
}

std::string WhyLeaseIsOver(const Snapshot& snapshot, const struct stat& file, uint64_t now_ms) {
  if (!snapshot.lease_seconds) return "it has no lease, so no daemon published it";
  const double age = static_cast<double>(now_ms) / 1e3 - static_cast<double>(file.st_mtim.tv_sec) -
                     static_cast<double>(file.st_mtim.tv_nsec) / 1e9;
  const double lease = *snapshot.lease_seconds;
  if (age < -lease) return "it is dated in the future";
  if (age <= lease) return "";
  return Cat("its lease ran out ", static_cast<uint64_t>(age - lease), " s ago; is capsd running?");
}

}  // namespace

std::string WhyOutdated(const Snapshot& snapshot) {
  const Root root(snapshot.host.root);
  if (ReadBootId(root) != snapshot.host.boot_id) return "it is from another boot or machine";
  if (ReadDriverVersions(root) != snapshot.host.driver_versions) {
    return "a GPU driver has been loaded, unloaded or changed since";
  }
  return "";
}

Result<Snapshot> ReadPublished(const std::string& directory, uint64_t now_ms) {
  const std::string path = Cat(directory, '/', kSnapshotFileName);
  const auto refuse = [&](std::string_view why) { return Error{Cat(Printable(path), ": ", why)}; };
  struct stat file = {};
  auto text = ReadFile(path, kMaxSnapshotBytes, &file);
  if (!text) return text.error();
  if ((file.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return refuse("others than its owner can write it");
  if (!HasTrustedOwner(file, directory)) {
    return refuse("it belongs neither to root, nor to this user, nor to its directory's owner");
  }
  auto snapshot = ParseSnapshot(*std::move(text));
  if (!snapshot) return refuse(snapshot.error().message);
  std::string why = WhyLeaseIsOver(*snapshot, file, now_ms);
  if (why.empty() && snapshot->recording != true) why = WhyOutdated(*snapshot);
  if (!why.empty()) return refuse(why);
  return snapshot;
}

}  // namespace capsd
