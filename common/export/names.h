// Turning any text into a name that a scheduler accepts.
#pragma once

#include <string>
#include <string_view>

namespace capsd {

// Every alphabet has the ASCII letters and digits, and a name starts and ends with one of those.
struct Alphabet {
  std::string_view punctuation;  // Also allowed inside a name. The first one joins words.
  size_t max_size = 0;
};

// The readable part of `text`: "AMD Radeon(TM) Pro" becomes "AMD-Radeon-TM-Pro". May be empty.
std::string Slug(std::string_view text, const Alphabet& alphabet);

// `text` if the alphabet allows it, else its slug and a checksum, so that two different texts do
// not end up as one name. The checksum is part of the public names: it never changes.
std::string DistinctName(std::string_view text, const Alphabet& alphabet);

}  // namespace capsd
