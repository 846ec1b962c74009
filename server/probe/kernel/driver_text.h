// Text that a driver wrote into a buffer, which may lack its NUL and hold any bytes.
#pragma once

#include <cstddef>
#include <string>

namespace capsd {

// Up to the first NUL or `capacity` bytes, as one trimmed line of valid UTF-8.
std::string DriverText(const char* buffer, size_t capacity);

template <size_t N>
std::string DriverText(const char (&buffer)[N]) {
  return DriverText(buffer, N);
}

// Sixteen bytes as "0123abcd-0123-abcd-0123-0123456789ab". Empty if all are zero, which is what a
// driver that did not write them leaves.
std::string FormatUuid(const unsigned char (&bytes)[16]);

}  // namespace capsd
