#include "common/requirement/job_checker.h"

#include <algorithm>
#include <limits>

namespace capsd {
namespace {

using Compared = TermForm::Compared;

bool IsWordOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return IsLetter(c) || IsDigit(c) || punctuation.find(c) != punctuation.npos;
  });
}

bool IsDottedName(std::string_view text) {
  const auto parts = Split(text, '.');
  return std::all_of(parts.begin(), parts.end(), [](std::string_view part) {
    return IsWordOf(part, "_") && !IsDigit(part[0]);
  });
}

Result<int64_t> ReadNumber(const Token& token) {
  if (const auto number = ParseWholeNumber(token.Value())) return *number;
  return Error{Cat(Quoted(token.Value()), " is not a whole number",
                   token.kind == Token::Kind::kWord ? "; put text in quotes" : "")};
}

}  // namespace

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  text = Trim(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const auto magnitude = ParseUint(text);
  if (!magnitude || *magnitude > uint64_t{std::numeric_limits<int64_t>::max()}) return std::nullopt;
  return negative ? -static_cast<int64_t>(*magnitude) : static_cast<int64_t>(*magnitude);
}

Result<Term> CheckPackage(const TermReader& reader) {
  constexpr std::string_view kExample = "package(\"triton\", \"triton-rocm\") >= 3.4";
  if (Status form = reader.CheckForm({kExample, Compared::kMaybe, 1, 16}); !form) {
    return form.error();
  }
  const TermSyntax& syntax = reader.syntax();
  JobTerm term;
  for (const Token& argument : syntax.arguments) {
    const std::string name = argument.Value();
    if (!IsWordOf(name, "-_.") || !IsWordOf(name.substr(0, 1), "")) {
      return reader.ErrorAt(argument.text,
                            Cat(Quoted(name), " is not a distribution's name; write ", kExample));
    }
    term.keys.push_back({FactKey::Kind::kPackage, NormalizePackageName(name)});
  }
  const std::string_view op = syntax.is_list || syntax.is_excluded ? "==" : syntax.comparison;
  auto versions = reader.ReadComparison<PackageSpecifier>(
      [&](const Token& token) { return PackageSpecifier::Parse(op, token.Value()); });
  if (!versions) return versions.error();
  term.versions = *std::move(versions);
  return Term(std::move(term));
}

Result<Term> CheckSymbol(const TermReader& reader) {
  constexpr std::string_view kExample = "symbol(\"triton.language\", \"make_tensor_descriptor\")";
  if (Status form = reader.CheckForm({kExample, Compared::kNever, 1, 2}); !form) {
    return form.error();
  }
  const std::vector<Token>& arguments = reader.syntax().arguments;
  for (const Token& argument : arguments) {
    if (IsDottedName(argument.Value())) continue;
    return reader.ErrorAt(argument.text,
                          Cat(Quoted(argument.Value()), " is not a Python name; write ", kExample));
  }
  return Term(JobTerm{.keys = {{FactKey::Kind::kSymbol, arguments[0].Value(),
                                arguments.size() == 2 ? arguments[1].Value() : ""}}});
}

Result<Term> CheckVariable(const TermReader& reader) {
  const TermSyntax& syntax = reader.syntax();
  const Compared compared = syntax.arguments.size() == 2 ? Compared::kAlways : Compared::kMaybe;
  const TermForm form = {R"(env("NAME"), env("NAME", 0) > 0 or env("NAME", "") == "on")", compared,
                         1, 2};
  if (Status status = reader.CheckForm(form); !status) return status.error();
  const std::string name = syntax.arguments[0].Value();
  if (!IsWordOf(name, "_.-")) {
    return reader.ErrorAt(syntax.arguments[0].text,
                          Cat(Quoted(name), " is not a variable's name; write ", form.example));
  }
  JobTerm term{.keys = {{FactKey::Kind::kEnv, name}}};
  if (syntax.arguments.size() == 2) term.default_value = syntax.arguments[1].Value();
  if (syntax.values.empty()) return Term(std::move(term));

  if (syntax.values[0].kind == Token::Kind::kString) {
    if (reader.IsOrdered()) {
      return reader.ErrorAt(syntax.values[0].text,
                            "text has no order; write a number without quotes, or use == or !=");
    }
    auto texts = reader.ReadComparison<std::string>(
        [](const Token& token) -> Result<std::string> { return token.Value(); });
    term.texts = *std::move(texts);
    return Term(std::move(term));
  }
  auto numbers = reader.ReadComparison<int64_t>(ReadNumber);
  if (!numbers) return numbers.error();
  term.numbers = *std::move(numbers);
  if (term.default_value && !ParseWholeNumber(*term.default_value)) {
    return reader.ErrorAt(syntax.arguments[1].text,
                          "the variable is compared with a number, so its default must be one");
  }
  return Term(std::move(term));
}

}  // namespace capsd
