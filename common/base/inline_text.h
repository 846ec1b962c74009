// Text for the rows of a constant table. A table of string_views holds addresses, which the loader
// fills in, page by page, in every process that loads libcapsd. A table of these costs nothing
// until it is read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace capsd {

template <uint8_t kCapacity>
class InlineText {
 public:
  constexpr InlineText() = default;

  // Only for constants, where text that is too long does not compile.
  explicit constexpr InlineText(std::string_view text) : size_(static_cast<uint8_t>(text.size())) {
    std::ranges::copy(text, characters_);
  }
  consteval InlineText(const char* text) : InlineText(std::string_view(text)) {}

  constexpr std::string_view view() const { return {characters_, size_}; }
  constexpr operator std::string_view() const { return view(); }
  constexpr bool empty() const { return size_ == 0; }
  constexpr bool operator==(std::string_view other) const { return view() == other; }

 private:
  uint8_t size_ = 0;
  char characters_[kCapacity] = {};
};

}  // namespace capsd
