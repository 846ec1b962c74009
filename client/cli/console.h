// Standard output and standard error, which may be a terminal, a pipe, full or closed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/environment.h"
#include "common/base/result.h"
#include "common/base/truth.h"

namespace capsd::cli {

enum class Style : uint8_t { kPlain, kBold, kDim, kGreen, kRed, kYellow };

constexpr Style StyleFor(Truth verdict) {
  if (verdict == Truth::kUnknown) return Style::kYellow;
  return verdict == Truth::kYes ? Style::kGreen : Style::kRed;
}

class Console {
 public:
  // Ignores SIGPIPE, and fills a closed standard descriptor so that no socket takes its number.
  explicit Console(const Environment& environment);

  bool colour() const { return colour_; }
  // The terminal's columns; nothing for a pipe or a file, whose lines are never wrapped.
  std::optional<size_t> width() const { return width_; }

  std::string Paint(std::string_view text, Style style) const;

  // Output is kept until Flush, so a command that fails prints no half of an answer.
  void Print(std::string_view text) { pending_ += text; }
  void PrintLine(std::string_view text = {});

  // A reader that went away, as `head` does, is no error: the exit status stays the verdict.
  Status Flush();
  bool reader_left() const { return reader_left_; }

  // "capsctl: text", on standard error.
  static void Warn(std::string_view text);
  // As Warn, if a person is watching: for words that a script's output has no room for.
  static void Remark(std::string_view text);

 private:
  bool colour_ = false;
  bool reader_left_ = false;
  std::optional<size_t> width_;
  std::string pending_;
};

}  // namespace capsd::cli
