// One entry of the catalog. docs/features.md describes the files that these are read from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/truth.h"
#include "common/model/architecture.h"
#include "common/model/feature.h"

namespace capsd {

// Products that report an architecture and differ from it. One matching selector is enough.
struct ChipVariant {
  using Range = std::pair<uint32_t, uint32_t>;  // First and last.

  std::string label;
  std::vector<std::string> products;  // Whole words of a name, in lower case; may end in '*'.
  std::vector<Range> pci_ids;
  std::vector<Range> revisions;
  std::vector<std::pair<Feature, Truth>> features;
  std::string note;
};

struct Chip {
  Architecture arch;
  std::string family;
  FeatureSet features;
  std::string description;  // Typical products: the comment above its entry.
  std::optional<std::pair<uint32_t, uint32_t>> ip_version;  // Intel's major and minor.
  std::vector<ChipVariant> variants;
  std::map<Feature, std::string> notes;  // Where each fact that a node added was stated.
};

}  // namespace capsd
