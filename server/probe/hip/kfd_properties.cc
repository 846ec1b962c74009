#include "server/probe/hip/kfd_properties.h"

#include "common/base/entries.h"
#include "common/base/text.h"

namespace capsd {

KfdProperties KfdProperties::Parse(std::string_view text) {
  KfdProperties properties;
  // A captured tree may have been through an editor or another system's archiver.
  const std::string clean = NormalizeText(text);
  for (const std::string_view line : Split(clean, '\n')) {
    const auto words = Words(line);
    if (words.empty()) continue;
    const std::optional<uint64_t> value = words.size() == 2 ? ParseUint(words[1]) : std::nullopt;
    const auto [entry, is_new] = properties.values_.emplace(Lower(words[0]), value);
    if (!is_new && entry->second != value) entry->second.reset();
  }
  return properties;
}

std::optional<uint64_t> KfdProperties::Get(std::string_view key) const {
  const auto entry = values_.find(key);
  return entry == values_.end() ? std::nullopt : entry->second;
}

std::optional<uint32_t> KfdProperties::GetPositive(std::string_view key) const {
  const uint64_t value = Get(key).value_or(0);
  if (value == 0 || value > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(value);
}

}  // namespace capsd
