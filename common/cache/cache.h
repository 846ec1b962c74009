// Keeps the results of slow work, such as a probe, an import or a file's scan, for all of one
// user's processes on one node. When many miss at once, one does the work and the others wait.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/environment.h"
#include "common/base/last_value.h"
#include "common/base/result.h"
#include "common/os/child.h"

namespace capsd {

// How long a value lasts if its key covers all that it depends on, as a file's scan's does.
inline constexpr std::chrono::seconds kUntilKeyChanges = std::chrono::hours(24 * 365);
// If it does not: nobody watches for the rest, so this bounds how stale an answer can be.
inline constexpr std::chrono::seconds kUnwatchedLifetime{60};
// Long enough that those who waited for a failure do not each meet it again.
inline constexpr std::chrono::seconds kFailureLifetime{4};

struct CacheQuery {
  // A word for the kind of work, then what its result depends on; cache_key.h has the usual parts.
  // The boot and capsd's version are added to it. Only a hash of it is stored.
  std::string key;
  // How long to wait for another worker before doing the work here as well.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  // Whether a kept value still holds, for what no key can name beforehand. It may be empty.
  std::function<bool(std::string_view value)> holds;
};

struct CacheValue {
  std::string bytes;
  std::chrono::seconds lifetime = kUntilKeyChanges;  // Zero: it is not kept.
};

// Holds no mutex: safe to use from many threads, and after fork.
class Cache {
 public:
  // Keeps nothing.
  Cache() = default;

  // The user's cache, as CAPSD_CACHE and CAPSD_CACHE_DIR say. No file is touched before Get. What
  // cannot go on disk stays in memory, which copies share.
  Cache(const Environment& environment, Interrupted interrupted);

  void ShareMemoryOf(const Cache& other) { memory_ = other.memory_; }

  // The same memory, and no directory.
  Cache WithoutDirectory() const;

  // What `work` returned for this key, here or in another process; its error is kept too, for
  // kFailureLifetime. The only error of the cache's own is an interrupted wait: a directory that is
  // damaged, foreign, full or read-only costs time.
  Result<std::string> Get(const CacheQuery& query,
                          const std::function<Result<CacheValue>()>& work) const;

 private:
  class Memory;

  std::vector<std::string> directories_;  // The first that can be used counts.
  bool directory_is_named_ = false;
  Interrupted interrupted_;
  std::shared_ptr<Memory> memory_;
  LastValue<std::string> boot_id_;
};

}  // namespace capsd
