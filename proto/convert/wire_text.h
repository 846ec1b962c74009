// A protobuf string must be UTF-8, and a job's variables and paths need not be. Replacing their odd
// bytes would make different values equal, so byte B travels as the private-use U+10FF00 + B.
#pragma once

#include <string>
#include <string_view>

namespace capsd {

// Valid UTF-8, from which FromWire gives back the very same bytes.
std::string ToWire(std::string_view bytes);

std::string FromWire(std::string_view text);

}  // namespace capsd
