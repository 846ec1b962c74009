#include "common/requirement/term_reader.h"

namespace capsd {

Status TermReader::CheckForm(const TermForm& form) const {
  const std::string name = Quoted(syntax_.name.text);
  const auto fault = [&](std::string_view place, std::string_view cause) {
    return ErrorAt(place, Cat(name, cause, "; write ", form.example));
  };
  const size_t arguments = syntax_.arguments.size();
  if (arguments < form.least_arguments) return fault(syntax_.name.text, " needs an argument");
  if (arguments > form.most_arguments) {
    return fault(syntax_.arguments[form.most_arguments].text,
                 form.most_arguments == 0 ? " takes no argument" : " has too many arguments");
  }
  if (syntax_.comparison.empty()) {
    if (form.compared != TermForm::Compared::kAlways) return {};
    return fault(syntax_.name.text, " must be compared with something");
  }
  if (form.compared == TermForm::Compared::kNever) {
    return fault(syntax_.comparison, " is yes or no by itself");
  }
  if (syntax_.comparison == "~=" && !syntax_.name.IsKeyword("package")) {
    return fault(syntax_.comparison, " cannot take '~=', which is for package(...)");
  }
  return {};
}

Orders TermReader::Accepted() const {
  if (!IsOrdered()) return kEqual;
  const Orders strict = syntax_.comparison[0] == '<' ? kLess : kGreater;
  return syntax_.comparison.ends_with('=') ? strict | kEqual : strict;
}

Result<Comparison<VersionPattern>> TermReader::ReadVersions() const {
  return ReadComparison<VersionPattern>([&](const Token& token) -> Result<VersionPattern> {
    std::string text = token.Value();
    const bool wildcard = text.ends_with(".*");
    if (wildcard) text.resize(text.size() - 2);
    const auto version = Version::Parse(text);
    if (!version) {
      return Error{Cat(Quoted(token.Value()), " is not a version; write one like 12.4 or 12.*")};
    }
    if (wildcard && IsOrdered()) return Error{Cat("'.*' goes only with == and !=; write ", text)};
    return VersionPattern{*version, wildcard};
  });
}

}  // namespace capsd
