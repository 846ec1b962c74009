// A snapshot in a few lines, for `watch` and `refresh`.
#pragma once

#include "client/cli/console.h"
#include "common/model/snapshot.h"

namespace capsd::cli {

// The time, the generation and the devices; then what is wrong, and what differs from `before`.
void PrintDigest(Console& console, const Snapshot& snapshot, const Snapshot* before);

}  // namespace capsd::cli
