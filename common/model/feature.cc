#include "common/model/feature.h"

namespace capsd {

std::optional<Feature> FindFeature(std::string_view name) {
  for (Feature feature = 0; feature < kFeatureCount; ++feature) {
    if (kFeatures[feature].name == name) return feature;
  }
  return std::nullopt;
}

}  // namespace capsd
