#include "common/requirement/lexer.h"

#include "common/base/text.h"

namespace capsd {
namespace {

// Habits from other languages and from word processors, and what to write instead.
struct Slip {
  char text[4];
  char fix[20];
};

constexpr Slip kSlips[] = {
    {"&&", "'and'"},       {"&", "'and'"},        {"||", "'or'"},        {"|", "'or'"},
    {"===", "'=='"},       {"=>", "'>='"},        {"=<", "'<='"},        {"<>", "'!='"},
    {"[", "'('"},          {"]", "')'"},          {"≥", "'>='"},         {"≤", "'<='"},
    {"“", "plain quotes"}, {"”", "plain quotes"}, {"‘", "plain quotes"}, {"’", "plain quotes"},
};

bool IsWordCharacter(char c) {
  return IsLetter(c) || IsDigit(c) || c == '_' || c == '.' || c == '*' || c == '+' || c == '-';
}

size_t WordLength(std::string_view text) {
  size_t length = 0;
  for (; length < text.size(); ++length) {
    const bool is_epoch = text[length] == '!' && length > 0 && IsDigit(text[length - 1]) &&
                          length + 1 < text.size() && IsDigit(text[length + 1]);
    const bool is_rate = text[length] == '/' && length > 0 && Lower(text[length - 1]) == 'b';
    if (!IsWordCharacter(text[length]) && !is_epoch && !is_rate) break;
  }
  return length;
}

// Blanks include the no-break space and the byte-order mark, which come with pasted text.
std::string_view SkipBlanks(std::string_view text) {
  while (!text.empty()) {
    const size_t length = IsSpace(text[0])                   ? 1
                          : text.starts_with("\xc2\xa0")     ? 2
                          : text.starts_with("\xef\xbb\xbf") ? 3
                                                             : 0;
    if (length == 0) break;
    text.remove_prefix(length);
  }
  return text;
}

Result<Token> ReadString(const SourceText& source, std::string_view rest) {
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == rest[0]) return Token{Token::Kind::kString, rest.substr(0, i + 1)};
    if (rest[i] == '\0') return source.ErrorAt(rest.substr(i, 1), "a NUL byte is not text");
    if (rest[i] == '\\' && i + 1 < rest.size() && rest[i + 1] != '\0') ++i;
  }
  return source.ErrorAt(rest, Cat("this text has no closing ", rest[0]));
}

Result<Token> ReadToken(const SourceText& source, std::string_view rest) {
  if (const size_t length = WordLength(rest)) {
    return Token{Token::Kind::kWord, rest.substr(0, length)};
  }
  const std::string_view first = rest.substr(0, 1);
  if (first == "(") return Token{Token::Kind::kOpen, first};
  if (first == ")") return Token{Token::Kind::kClose, first};
  if (first == ",") return Token{Token::Kind::kComma, first};
  if (first == "\"" || first == "'") return ReadString(source, rest);
  for (const Slip& slip : kSlips) {
    if (slip.text[0] != rest[0]) continue;
    const std::string_view text = slip.text;
    if (!rest.starts_with(text)) continue;
    return source.ErrorAt(rest.substr(0, text.size()),
                          Cat("unexpected '", text, "'; write ", slip.fix));
  }
  if (rest.substr(1).starts_with('=') && first.find_first_of("=!<>~") == 0) {
    return Token{Token::Kind::kComparison, rest.substr(0, 2)};
  }
  if (first == "<" || first == ">") return Token{Token::Kind::kComparison, first};
  if (first == "=") return source.ErrorAt(first, "unexpected '='; write '=='");
  if (first == "!") return source.ErrorAt(first, "unexpected '!'; write 'not'");
  size_t length = 1;
  while (length < rest.size() && (static_cast<unsigned char>(rest[length]) & 0xc0) == 0x80)
    ++length;
  const std::string_view character = rest.substr(0, length);
  return source.ErrorAt(character, Cat("unexpected character ", Quoted(character)));
}

}  // namespace

bool Token::IsKeyword(std::string_view keyword) const {
  return kind == Kind::kWord && EqualsIgnoringCase(text, keyword);
}

std::string Token::Value() const {
  if (kind != Kind::kString) return std::string(text);
  std::string value;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    const char next = text[i + 1];
    if (text[i] == '\\' && (next == '\\' || next == '"' || next == '\'')) ++i;
    value += text[i];
  }
  return value;
}

Result<std::vector<Token>> Tokenize(const SourceText& source) {
  std::vector<Token> tokens;
  tokens.reserve(source.text.size() / 3 + 2);
  std::string_view after_last = source.text;
  for (std::string_view rest = SkipBlanks(source.text); !rest.empty();) {
    const auto token = ReadToken(source, rest);
    if (!token) return token.error();
    tokens.push_back(*token);
    after_last = rest.substr(token->text.size());
    rest = SkipBlanks(after_last);
  }
  tokens.push_back({Token::Kind::kEnd, after_last.substr(0, 0)});
  return tokens;
}

}  // namespace capsd
