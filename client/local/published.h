// The snapshot that a daemon published, if it can be trusted.
#pragma once

#include <cstdint>
#include <string>

#include "common/base/result.h"
#include "common/model/snapshot.h"

namespace capsd {

// The file must be regular, writable by its owner alone, of this boot and these kernel drivers,
// and within its lease. An error says which it is not; its system_error is ENOENT if it is missing.
Result<Snapshot> ReadPublished(const std::string& directory, uint64_t now_ms);

// Why the snapshot is not of this boot and these kernel drivers. Empty if it is.
std::string WhyOutdated(const Snapshot& snapshot);

}  // namespace capsd
