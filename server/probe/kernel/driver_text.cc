#include "server/probe/kernel/driver_text.h"

#include <algorithm>
#include <cstring>

#include "common/base/text.h"

namespace capsd {

std::string DriverText(const char* buffer, size_t capacity) {
  return Printable(Trim({buffer, ::strnlen(buffer, capacity)}));
}

std::string FormatUuid(const unsigned char (&bytes)[16]) {
  if (std::count(std::begin(bytes), std::end(bytes), 0) == std::ssize(bytes)) return "";
  std::string text;
  for (size_t i = 0; i < std::size(bytes); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += Hex(bytes[i], 2);
  }
  return text;
}

}  // namespace capsd
