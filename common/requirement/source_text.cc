#include "common/requirement/source_text.h"

#include <algorithm>

#include "common/base/text.h"

namespace capsd {
namespace {

constexpr size_t kContextBytes = 48;

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

size_t CountCharacters(std::string_view text) {
  return text.size() - static_cast<size_t>(std::count_if(text.begin(), text.end(), IsContinuation));
}

std::string Head(std::string_view text) {
  size_t size = std::min(text.size(), kContextBytes);
  while (size > 0 && size < text.size() && IsContinuation(text[size])) --size;
  return Cat(Printable(text.substr(0, size)), size < text.size() ? "..." : "");
}

std::string Tail(std::string_view text) {
  size_t start = text.size() - std::min(text.size(), kContextBytes);
  while (start > 0 && start < text.size() && IsContinuation(text[start])) ++start;
  return Cat(start > 0 ? "..." : "", Printable(text.substr(start)));
}

}  // namespace

Error SourceText::ErrorAt(std::string_view place, std::string_view cause) const {
  const auto offset = static_cast<size_t>(place.data() - text.data());
  std::string_view before = text.substr(0, offset);
  const auto lines_above = static_cast<size_t>(std::count(before.begin(), before.end(), '\n'));
  before.remove_prefix(before.rfind('\n') + 1);
  std::string_view rest = text.substr(offset);
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  place = rest.substr(0, place.size());

  std::string where;
  if (gate != nullptr && !gate->file.empty()) {
    where = Cat(Printable(gate->file), ':', gate->line.value_or(1) + lines_above, ": gate ",
                Quoted(gate->name));
  } else {
    if (gate != nullptr) where = Cat("gate ", Quoted(gate->name), ", ");
    if (lines_above > 0) where += Cat("line ", lines_above + 1, ", ");
    where += Cat("column ", CountCharacters(before) + 1);
  }
  const std::string left = Tail(before);
  const std::string marked = Head(place);
  return Error{Cat(where, ": ", cause, "\n  ", left, marked, Head(rest.substr(place.size())),
                   "\n  ", std::string(CountCharacters(left), ' '),
                   std::string(std::max<size_t>(CountCharacters(marked), 1), '^'))};
}

}  // namespace capsd
