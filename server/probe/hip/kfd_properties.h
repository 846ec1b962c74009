// One `properties` file of the KFD topology: a key and an unsigned decimal on each line.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace capsd {

class KfdProperties {
 public:
  // Takes any bytes. A damaged line costs its own key alone.
  static KfdProperties Parse(std::string_view text);

  // Whether the key has a line, even a damaged one. Keys come and go with kernel versions.
  bool Has(std::string_view key) const { return values_.contains(key); }

  // Nothing if the key is missing, is not a number, or is given twice with different values.
  std::optional<uint64_t> Get(std::string_view key) const;

  // As Get, for a count or an id: KFD writes 0 for "none", and none of these exceeds 32 bits.
  std::optional<uint32_t> GetPositive(std::string_view key) const;

 private:
  std::map<std::string, std::optional<uint64_t>, std::less<>> values_;
};

}  // namespace capsd
