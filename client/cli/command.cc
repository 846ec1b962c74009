#include "client/cli/command.h"

#include <charconv>

#include "common/base/text.h"

namespace capsd::cli {

void Arguments::AddValue(const Flag& flag, std::string value) {
  values_.emplace_back(flag.name, std::move(value));
}

std::optional<std::string> Arguments::Value(const Flag& flag) const {
  for (const auto& [name, value] : values_) {
    if (name == flag.name) return value;
  }
  return std::nullopt;
}

std::vector<std::string> Arguments::Values(const Flag& flag) const {
  std::vector<std::string> found;
  for (const auto& [name, value] : values_) {
    if (name == flag.name) found.push_back(value);
  }
  return found;
}

Result<std::optional<uint32_t>> Arguments::Number(const Flag& flag, uint32_t least,
                                                  uint32_t most) const {
  const std::optional<std::string> text = Value(flag);
  if (!text) return std::optional<uint32_t>();
  const std::optional<uint64_t> number = ParseUint(Trim(*text));
  if (!number || *number < least || *number > most) {
    return Error{Cat(flag.name, " takes a whole number from ", least, " to ", most, ", not ",
                     Quoted(*text))};
  }
  return std::optional(static_cast<uint32_t>(*number));
}

Result<std::optional<std::chrono::milliseconds>> Arguments::Seconds(const Flag& flag) const {
  constexpr int kYear = 365 * 24 * 3600;
  const std::optional<std::string> text = Value(flag);
  if (!text) return std::optional<std::chrono::milliseconds>();
  std::string_view digits = Trim(*text);
  if (digits.ends_with('s')) digits.remove_suffix(1);
  double seconds = 0;
  const char* const end = digits.data() + digits.size();
  const std::from_chars_result parsed = std::from_chars(digits.data(), end, seconds);
  if (parsed.ptr != end || !(seconds > 0 && seconds <= kYear)) {
    return Error{Cat(flag.name, " takes a number of seconds above 0 and up to ", kYear,
                     ", such as 5 or 0.5, not ", Quoted(*text))};
  }
  return std::optional(
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds)));
}

Status Arguments::AtMostOne(std::initializer_list<const Flag*> flags) const {
  std::vector<std::string_view> given;
  for (const Flag* flag : flags) {
    if (Has(*flag)) given.push_back(flag->name);
  }
  if (given.size() < 2) return {};
  return Error{Cat(given[0], " and ", given[1], " exclude each other; give one")};
}

std::vector<const Flag*> Command::AllFlags() const {
  std::vector<const Flag*> all(flags.begin(), flags.end());
  all.insert(all.end(), shared_flags.begin(), shared_flags.end());
  return all;
}

}  // namespace capsd::cli
