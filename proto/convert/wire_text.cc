#include "proto/convert/wire_text.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd {
namespace {

// In UTF-8, U+10FF80 to U+10FFFF are these two bytes, then BE or BF, then one of 80 to BF.
constexpr std::string_view kLead = "\xf4\x8f";

bool IsAscii(std::string_view text) {
  return std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; });
}

bool StartsWithEscape(std::string_view text) {
  return text.size() >= 4 && text.starts_with(kLead) && (text[2] & 0xfe) == 0xbe &&
         (text[3] & 0xc0) == 0x80;
}

// The length of the character that `text` starts with, or 0 if its first byte must be escaped.
size_t PlainLength(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return 1;
  if (StartsWithEscape(text)) return 0;
  const std::string_view character = text.substr(0, first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2);
  return ValidUtf8(character) == character ? character.size() : 0;
}

}  // namespace

std::string ToWire(std::string_view bytes) {
  if (IsAscii(bytes)) return std::string(bytes);
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    size_t length = PlainLength(bytes);
    if (length == 0) {
      text += kLead;
      text += static_cast<char>(0xbe | ((bytes.front() >> 6) & 1));
      text += static_cast<char>(0x80 | (bytes.front() & 0x3f));
      length = 1;
    } else {
      text += bytes.substr(0, length);
    }
    bytes.remove_prefix(length);
  }
  return text;
}

std::string FromWire(std::string_view text) {
  if (IsAscii(text)) return std::string(text);
  std::string bytes;
  bytes.reserve(text.size());
  while (!text.empty()) {
    const bool escape = StartsWithEscape(text);
    bytes += escape ? static_cast<char>(0x80 | (text[2] & 1) << 6 | (text[3] & 0x3f)) : text[0];
    text.remove_prefix(escape ? 4 : 1);
  }
  return bytes;
}

}  // namespace capsd
