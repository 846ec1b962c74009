#include "common/export/names.h"

#include <cstdint>

#include "common/base/text.h"

namespace capsd {
namespace {

constexpr size_t kChecksumDigits = 8;

bool IsAlphanumeric(char c) { return IsLetter(c) || IsDigit(c); }

uint32_t Fnv1a(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return hash;
}

}  // namespace

std::string Slug(std::string_view text, const Alphabet& alphabet) {
  std::string slug;
  for (const char c : text) {
    if (slug.size() == alphabet.max_size) break;
    if (slug.empty() && !IsAlphanumeric(c)) continue;
    if (IsAlphanumeric(c) || alphabet.punctuation.find(c) != std::string_view::npos) {
      slug += c;
    } else if (IsAlphanumeric(slug.back())) {
      slug += alphabet.punctuation.front();
    }
  }
  while (!slug.empty() && !IsAlphanumeric(slug.back())) slug.pop_back();
  return slug;
}

std::string DistinctName(std::string_view text, const Alphabet& alphabet) {
  if (!text.empty() && Slug(text, alphabet) == text) return std::string(text);
  std::string name = Slug(text, {alphabet.punctuation, alphabet.max_size - kChecksumDigits - 1});
  if (!name.empty()) name += alphabet.punctuation.front();
  return name + Hex(Fnv1a(text), kChecksumDigits);
}

}  // namespace capsd
