#include "common/model/version.h"

#include "common/base/text.h"

namespace capsd {
namespace {

// Reads numbers between dots from the front of `text`, and leaves the rest there.
std::optional<Version> Consume(std::string_view& text) {
  Version version;
  while (true) {
    size_t length = 0;
    while (length < text.size() && IsDigit(text[length])) ++length;
    const auto number = ParseUint(text.substr(0, length));
    if (!number) return std::nullopt;
    version.parts[version.size++] = *number;
    text.remove_prefix(length);
    const bool more = text.size() > 1 && text[0] == '.' && IsDigit(text[1]);
    if (!more || version.size == version.parts.size()) return version;
    text.remove_prefix(1);
  }
}

}  // namespace

std::optional<Version> Version::Parse(std::string_view text) {
  const auto version = Consume(text);
  return text.empty() ? version : std::nullopt;
}

std::optional<Version> Version::ParsePrefix(std::string_view text) { return Consume(text); }

}  // namespace capsd
