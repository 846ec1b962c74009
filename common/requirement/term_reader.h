// Reads the arguments and the comparison of one term, with errors that point at the right part.
#pragma once

#include <string>
#include <string_view>

#include "common/base/text.h"
#include "common/requirement/comparison.h"
#include "common/requirement/parser.h"

namespace capsd {

// What may follow a term's name.
struct TermForm {
  // kAsPackage is kMaybe, with `~=` allowed too.
  enum class Compared : uint8_t { kNever, kMaybe, kAsPackage, kAlways };
  Compared compared = Compared::kNever;
  uint16_t least_arguments = 0;
  uint16_t most_arguments = 0;
};

class TermReader {
 public:
  // `usage` is a right use of the term, for errors.
  TermReader(const TermSyntax& syntax, const SourceText& source, std::string_view usage)
      : syntax_(syntax), source_(source), usage_(usage) {}

  const TermSyntax& syntax() const { return syntax_; }
  Error ErrorAt(std::string_view place, std::string_view cause) const {
    return source_.ErrorAt(place, cause);
  }

  Status CheckForm(const TermForm& form) const;

  // The argument at `index`, without its quotes; empty if it is left out.
  std::string Argument(size_t index) const;

  // "'x' is not `what`; write ...", at that argument.
  Error BadArgument(size_t index, std::string_view what) const;

  // Whether the comparison is one of < <= > >=.
  bool IsOrdered() const { return syntax_.comparison.find_first_of("<>") == 0; }

  // The error for such a comparison of `things`, which have no order.
  Error Unordered(std::string_view things) const;

  // The comparison, each of its values read by `read`: Result<Value>(const Token&).
  template <typename Value, typename Read>
  Result<Comparison<Value>> ReadComparison(const Read& read) const {
    Comparison<Value> comparison{.accepted = Accepted(), .excluded = syntax_.is_excluded};
    comparison.values.reserve(syntax_.values.size());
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
  std::string_view usage_;
};

// Whether `text` has only letters, digits and `punctuation`, and is not empty.
bool IsWordOf(std::string_view text, std::string_view punctuation);

}  // namespace capsd
