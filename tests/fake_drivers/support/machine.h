// Reads a machine description. tests/machines/README.md has the format.
//
// "extends" names descriptions (in tests/machines, or by path) over which this one is merged.
// In every section, "gpus" comes back with one entry a GPU: an entry with a "count" is repeated,
// the section's "each" is merged into all, and its "except" ({"3": {...}}) into single ones. Each
// gains its "index" in the list, and a "pci" address of its own: the next of a list of addresses,
// or else the bus after the previous copy's.
#pragma once

#include <string>

#include "tests/fake_drivers/support/spec.h"

namespace capsd::fake {

// `name` is a path, or the name of a file in tests/machines without its ".json".
Spec LoadMachine(const std::string& name);

// The description that CAPSD_FAKE_MACHINE names, read afresh. Absent if that is not set.
Spec CurrentMachine();

}  // namespace capsd::fake
