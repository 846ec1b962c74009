// What a test does when something that it needs is not there.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <string>

// Ends the test: a skip on a developer's machine, a failure in CI.
#define CAPSD_CANNOT_RUN(why)                                            \
  do {                                                                   \
    if (std::getenv("CI") != nullptr) FAIL() << "cannot run: " << (why); \
    GTEST_SKIP() << (why);                                               \
  } while (false)

namespace capsd {

// A file among the reference data and third-party captures, which are kept outside the project.
inline std::optional<std::string> TestData(const std::string& relative) {
  const char* directory = std::getenv("CAPSD_TEST_DATA");
  if (directory == nullptr || directory[0] == '\0') return std::nullopt;
  return std::string(directory) + "/" + relative;
}

}  // namespace capsd
