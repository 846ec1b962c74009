// Snapshots of nodes that a test makes up.
#pragma once

#include <memory>
#include <string_view>

#include "common/model/snapshot.h"

namespace capsd {

// A healthy node with these chips ("sm_90 gfx942"), each usable and with 80 GiB. Device n has the
// file /dev/gpu<n>, the UUID GPU-<n><n><n><n><n><n><n><n> and PCI bus n, and is in runtime order.
Snapshot ImagineNode(std::string_view chips);

inline std::shared_ptr<const Snapshot> Share(Snapshot snapshot) {
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace capsd
