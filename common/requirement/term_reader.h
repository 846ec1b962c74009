// Reads the arguments and the comparison of one term, with errors that point at the right part.
#pragma once

#include <string>
#include <string_view>

#include "common/base/text.h"
#include "common/requirement/parser.h"
#include "common/requirement/term.h"

namespace capsd {

// What may follow a term's name.
struct TermForm {
  enum class Compared : uint8_t { kNever, kMaybe, kAlways };
  std::string_view example;  // A right use, for errors.
  Compared compared = Compared::kNever;
  size_t least_arguments = 0;
  size_t most_arguments = 0;
};

class TermReader {
 public:
  TermReader(const TermSyntax& syntax, const SourceText& source)
      : syntax_(syntax), source_(source) {}

  const TermSyntax& syntax() const { return syntax_; }
  Error ErrorAt(std::string_view place, std::string_view cause) const {
    return source_.ErrorAt(place, cause);
  }

  Status CheckForm(const TermForm& form) const;

  // Whether the comparison is one of < <= > >=.
  bool IsOrdered() const { return syntax_.comparison.find_first_of("<>") == 0; }

  // The comparison, each of its values read by `read`: Result<Value>(const Token&).
  template <typename Value, typename Read>
  Result<Comparison<Value>> ReadComparison(const Read& read) const {
    Comparison<Value> comparison{.accepted = Accepted(), .excluded = syntax_.is_excluded};
    for (const Token& token : syntax_.values) {
      Result<Value> value = read(token);
      if (!value) return ErrorAt(token.text, value.error().message);
      comparison.values.push_back(*std::move(value));
    }
    return comparison;
  }

  Result<Comparison<VersionPattern>> ReadVersions() const;

 private:
  Orders Accepted() const;

  const TermSyntax& syntax_;
  const SourceText& source_;
};

}  // namespace capsd
