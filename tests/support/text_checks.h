// Assertions about messages.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace capsd {

inline testing::AssertionResult Contains(std::string_view text, std::string_view part) {
  if (text.find(part) != text.npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << part << "\" is not in:\n" << text;
}

// For a Result or a Status.
template <typename Outcome>
testing::AssertionResult FailsWith(const Outcome& outcome, std::string_view part) {
  if (outcome) return testing::AssertionFailure() << "no error, though \"" << part << "\" was due";
  return Contains(outcome.error().message, part);
}

}  // namespace capsd
