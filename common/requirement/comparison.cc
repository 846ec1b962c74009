#include "common/requirement/comparison.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd {
namespace {

Orders PossibleOrders(const Version& found, const VersionPattern& pattern, size_t whole_size) {
  const Version& wanted = pattern.version;
  const size_t compared = pattern.wildcard ? std::min(found.size, wanted.size) : found.size;
  for (size_t i = 0; i < compared; ++i) {
    if (found.parts[i] != wanted.parts[i]) return OrderOf(found.parts[i], wanted.parts[i]);
  }
  if (pattern.wildcard && wanted.size <= found.size) return kEqual;
  for (size_t i = found.size; i < wanted.size; ++i) {
    if (wanted.parts[i] != 0) return kAnyOrder;
  }
  return found.size >= whole_size ? kEqual : kEqual | kGreater;
}

}  // namespace

Truth VersionHolds(const Comparison<VersionPattern>& comparison, std::string_view found,
                   size_t whole_size) {
  const auto version = Version::ParsePrefix(found);
  if (!version) return Truth::kUnknown;
  return Holds(comparison, [&](const VersionPattern& pattern) {
    return PossibleOrders(*version, pattern, whole_size);
  });
}

std::string DescribeVersion(const Comparison<VersionPattern>& comparison, std::string_view found,
                            size_t whole_size) {
  const auto version = Version::ParsePrefix(found);
  if (!version) return "its version is unknown";
  if (VersionHolds(comparison, found, whole_size) == Truth::kUnknown) {
    return Cat("known only as ", found);
  }
  for (const VersionPattern& pattern : comparison.values) {
    const bool same_start = PossibleOrders(*version, {pattern.version, true}, whole_size) == kEqual;
    if (comparison.accepted == kEqual && same_start &&
        PossibleOrders(*version, pattern, whole_size) == kGreater) {
      return Cat(found, " (end a version in .* to match its start)");
    }
  }
  return std::string(found);
}

}  // namespace capsd
