#include "common/requirement/parser.h"

#include "common/base/limits.h"
#include "common/base/size.h"
#include "common/base/text.h"

namespace capsd {
namespace {

constexpr size_t kUsualOperands = 3;

std::string_view Span(std::string_view first, std::string_view last) {
  return {first.data(), static_cast<size_t>(last.data() - first.data()) + last.size()};
}

bool IsReserved(const Token& token) {
  return token.IsKeyword("and") || token.IsKeyword("or") || token.IsKeyword("not") ||
         token.IsKeyword("in");
}

class Parser {
 public:
  Parser(const SourceText& source, std::vector<Token> tokens)
      : source_(source), tokens_(std::move(tokens)) {}

  Result<Syntax> ParseWhole() {
    if (Peek().kind == Token::Kind::kEnd) {
      return source_.ErrorAt(Peek().text, "the requirement is empty; write one such as 'tma'");
    }
    auto syntax = ParseChain(Syntax::Kind::kElse, 0);
    if (!syntax || Peek().kind == Token::Kind::kEnd) return syntax;
    if (Peek().kind == Token::Kind::kClose)
      return source_.ErrorAt(Peek().text, "this ')' has no '('");
    return ExpectedConnective("'and' or 'or'");
  }

 private:
  const Token& Peek() const { return tokens_[next_]; }
  const Token& Take() { return tokens_[next_++]; }

  bool Accept(Token::Kind kind) { return Peek().kind == kind && (++next_, true); }
  bool Accept(std::string_view keyword) { return Peek().IsKeyword(keyword) && (++next_, true); }

  Error Expected(std::string_view what, std::string_view hint = "") const {
    const std::string found = Peek().kind == Token::Kind::kEnd ? "the end" : Quoted(Peek().text);
    return source_.ErrorAt(Peek().text, Cat("expected ", what, " but found ", found, hint));
  }

  Error ExpectedConnective(std::string_view what) const {
    return Expected(what, Peek().kind == Token::Kind::kComparison
                              ? "; write each comparison out, and join them with 'and'"
                              : "");
  }

  // Chains are flat, so only parentheses and `not` make the tree deep.
  Result<Syntax> ParseChain(Syntax::Kind kind, size_t depth) {
    using enum Syntax::Kind;
    const auto parse_operand = [&] {
      return kind == kAnd ? ParseUnary(depth) : ParseChain(kind == kOr ? kAnd : kOr, depth);
    };
    const std::string_view connective = kind == kAnd ? "and" : kind == kOr ? "or" : "else";
    Result<Syntax> parsed = parse_operand();
    if (!parsed || !Peek().IsKeyword(connective)) return parsed;
    Syntax chain{.kind = kind};
    chain.operands.reserve(kUsualOperands);
    chain.operands.push_back(*std::move(parsed));
    while (Accept(connective)) {
      parsed = parse_operand();
      if (!parsed) return parsed;
      chain.operands.push_back(*std::move(parsed));
    }
    parsed = std::move(chain);
    return parsed;
  }

  Result<Syntax> ParseUnary(size_t depth) {
    const Token& first = Peek();
    if (!first.IsKeyword("not") && first.kind != Token::Kind::kOpen) return ParseTerm(depth);
    if (depth == kMaxRequirementDepth) {
      return source_.ErrorAt(first.text, Cat("nested deeper than the limit of ", depth, " levels"));
    }
    if (Accept("not")) {
      auto operand = ParseUnary(depth + 1);
      if (!operand) return operand;
      Syntax negation{.kind = Syntax::Kind::kNot};
      negation.operands.push_back(*std::move(operand));
      return negation;
    }
    Take();
    auto inner = ParseChain(Syntax::Kind::kElse, depth + 1);
    if (!inner || Accept(Token::Kind::kClose)) return inner;
    if (Peek().kind == Token::Kind::kEnd) return source_.ErrorAt(first.text, "this '(' has no ')'");
    return ExpectedConnective("'and', 'or' or ')'");
  }

  Result<Syntax> ParseTerm(size_t depth) {
    if (Peek().kind != Token::Kind::kWord || IsReserved(Peek())) {
      return Expected("a name",
                      Peek().kind == Token::Kind::kString ? "; names take no quotes" : "");
    }
    Syntax syntax{.term = {.name = Take()}, .depth = depth};
    TermSyntax& term = syntax.term;
    if (Peek().kind == Token::Kind::kOpen) {
      if (Status status = ParseList(term.arguments); !status) return status.error();
    }
    if (Status status = ParseComparison(term); !status) return status.error();
    term.text = Span(term.name.text, tokens_[next_ - 1].text);
    return syntax;
  }

  Status ParseComparison(TermSyntax& term) {
    const Token& first = Peek();
    if (Accept(Token::Kind::kComparison)) {
      term.comparison = first.text;
      term.is_excluded = first.text == "!=";
      return ParseValue(term.values);
    }
    term.is_excluded = first.IsKeyword("not") && tokens_[next_ + 1].IsKeyword("in");
    if (term.is_excluded) Take();
    if (!Peek().IsKeyword("in")) return {};
    term.comparison = Span(first.text, Take().text);
    term.is_list = true;
    return ParseList(term.values);
  }

  Status ParseList(std::vector<Token>& values) {
    if (!Accept(Token::Kind::kOpen)) return Expected("a list in parentheses");
    do {
      if (!values.empty() && Peek().kind == Token::Kind::kClose) break;
      if (Status status = ParseValue(values); !status) return status;
    } while (Accept(Token::Kind::kComma));
    if (!Accept(Token::Kind::kClose)) return Expected("',' or ')'");
    return {};
  }

  Status ParseValue(std::vector<Token>& values) {
    if ((Peek().kind != Token::Kind::kWord && Peek().kind != Token::Kind::kString) ||
        IsReserved(Peek())) {
      return Expected("a value");
    }
    Token value = Take();
    if (IsDigit(value.text[0]) && Peek().kind == Token::Kind::kWord && IsSizeUnit(Peek().text)) {
      value.text = Span(value.text, Take().text);
    }
    values.push_back(value);
    return {};
  }

  const SourceText& source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace

Result<Syntax> Parse(const SourceText& source) {
  if (source.text.size() > kMaxRequirementBytes) {
    return source.ErrorAt(source.text.substr(0, 0),
                          Cat("the requirement has ", source.text.size(), " bytes; the limit is ",
                              FormatSize(kMaxRequirementBytes)));
  }
  auto tokens = Tokenize(source);
  if (!tokens) return tokens.error();
  return Parser(source, *std::move(tokens)).ParseWhole();
}

}  // namespace capsd
