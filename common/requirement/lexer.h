// Cuts a requirement into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/requirement/source_text.h"

namespace capsd {

struct Token {
  // A word is a name, a keyword, a number, a size or a version.
  enum class Kind : uint8_t { kWord, kString, kComparison, kOpen, kClose, kComma, kEnd };
  Kind kind = Kind::kEnd;
  std::string_view text;  // A part of the source, quotes included.

  bool IsKeyword(std::string_view keyword) const;

  // Without its quotes. A backslash keeps a quote or a backslash; any other stands for itself.
  std::string Value() const;
};

// The last token is kEnd.
Result<std::vector<Token>> Tokenize(const SourceText& source);

}  // namespace capsd
