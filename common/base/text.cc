#include "common/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace capsd {
namespace {

constexpr size_t kUsualPieces = 8;

// The length of the well-formed UTF-8 sequence that starts `text`, or 0.
size_t SequenceLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  // These bounds exclude overlong forms, surrogates and values past U+10FFFF.
  const unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

// The code point of a well-formed sequence.
uint32_t CodeOf(std::string_view sequence) {
  const size_t length = sequence.size();
  uint32_t code = static_cast<unsigned char>(sequence[0]) & (length == 1 ? 0x7f : 0x7f >> length);
  for (const char byte : sequence.substr(1)) code = code << 6 | (byte & 0x3f);
  return code;
}

// Controls, and what reorders the text around it or takes no room.
bool IsHidden(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200b ||
         code == 0x200e || code == 0x200f || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
}

bool IsLineBreak(uint32_t code) { return code == 0x2028 || code == 0x2029; }

bool LooksLikeSpace(uint32_t code) {
  return code == 0xa0 || (code >= 0x2000 && code <= 0x200a) || code == 0x202f || code == 0x205f ||
         code == 0x3000;
}

// With `name_unseen`, a character that a reader could not see is written as its code.
std::string Sanitize(std::string_view text, bool name_unseen) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  const std::string valid = ValidUtf8(text);
  std::string out;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view sequence = rest.substr(0, SequenceLength(rest));
    rest.remove_prefix(sequence.size());
    const uint32_t code = CodeOf(sequence);
    if (name_unseen && code >= 0xa0 &&
        (IsHidden(code) || IsLineBreak(code) || LooksLikeSpace(code))) {
      out += Cat("<U+", Hex(code, 4), '>');
    } else if (IsSpace(sequence[0]) || IsLineBreak(code)) {
      out += ' ';
    } else {
      out += IsHidden(code) ? "?" : sequence;
    }
  }
  return out;
}

// Insertions, deletions, substitutions and swaps of neighbours.
size_t EditDistance(std::string_view a, std::string_view b) {
  const size_t width = b.size() + 1;
  std::vector<size_t> table((a.size() + 1) * width);
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& cell = table[i * width + j];
      if (i == 0 || j == 0) {
        cell = i + j;
        continue;
      }
      const size_t substitution = Lower(a[i - 1]) == Lower(b[j - 1]) ? 0 : 1;
      cell = std::min({table[(i - 1) * width + j] + 1, table[i * width + j - 1] + 1,
                       table[(i - 1) * width + j - 1] + substitution});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cell = std::min(cell, table[(i - 2) * width + j - 2] + 1);
      }
    }
  }
  return table.back();
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = Lower(c);
  return out;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return Lower(x) == Lower(y); });
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  pieces.reserve(kUsualPieces);
  for (size_t end = text.find(separator); end != text.npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> Words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  if (!text.empty()) words.reserve(kUsualPieces);
  // Not find_first_of, which calls memchr for each character.
  std::array<bool, 256> is_separator = {};
  for (const char c : separators) is_separator[static_cast<unsigned char>(c)] = true;
  const auto separates = [&](char c) { return is_separator[static_cast<unsigned char>(c)]; };
  for (auto end = text.begin(); end != text.end();) {
    const auto start = std::find_if_not(end, text.end(), separates);
    end = std::find_if(start, text.end(), separates);
    if (start != end) words.emplace_back(start, end);
  }
  return words;
}

std::optional<uint64_t> ParseUint(std::string_view text, int base) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string Hex(uint64_t value, size_t width) {
  char digits[16];
  std::string out(digits, std::to_chars(digits, digits + sizeof digits, value, 16).ptr);
  return out.size() < width ? std::string(width - out.size(), '0') + out : out;
}

std::string ValidUtf8(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const size_t length = SequenceLength(text);
    out += length == 0 ? std::string_view("\xef\xbf\xbd") : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string Printable(std::string_view text) { return Sanitize(text, /*name_unseen=*/false); }

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 80;
  return Cat('\'', Sanitize(text.substr(0, kLongest), /*name_unseen=*/true),
             text.size() > kLongest ? "...'" : "'");
}

std::optional<std::string> Closest(std::string_view word,
                                   const std::vector<std::string_view>& candidates) {
  constexpr size_t kLongestWord = 128;
  if (word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string> best;
  size_t best_distance = std::clamp<size_t>(word.size() / 3, 1, 4) + 1;
  for (std::string_view candidate : candidates) {
    if (candidate.size() > word.size() + best_distance) continue;
    const size_t distance = EditDistance(word, candidate);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string DidYouMean(std::string_view word, const std::vector<std::string_view>& candidates) {
  const auto near = Closest(word, candidates);
  return near ? Cat("; did you mean ", Quoted(*near), '?') : "";
}

std::string internal::Concatenate(std::initializer_list<std::string_view> pieces) {
  size_t size = 0;
  for (std::string_view piece : pieces) size += piece.size();
  std::string out;
  out.reserve(size);
  for (std::string_view piece : pieces) out += piece;
  return out;
}

}  // namespace capsd
