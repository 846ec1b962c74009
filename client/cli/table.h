// Aligned columns. Whatever goes into a cell comes out as text, never as a control sequence.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/console.h"
#include "common/base/text.h"

namespace capsd::cli {

struct Cell {
  Cell(std::string_view words, Style look = Style::kPlain) : text(Printable(words)), style(look) {}
  Cell(const std::string& words) : Cell(std::string_view(words)) {}
  Cell(const char* words) : Cell(std::string_view(words)) {}
  Cell(Truth verdict) : Cell(Name(verdict), StyleFor(verdict)) {}

  std::string text;
  Style style;
};

class Table {
 public:
  explicit Table(std::vector<std::string> headings = {}) : headings_(std::move(headings)) {}

  void Add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  bool empty() const { return rows_.empty(); }

  // Leaves out a column whose cells are all empty. On a terminal the last column wraps.
  void Print(Console& console, size_t indent = 0) const;

 private:
  std::vector<std::string> headings_;
  std::vector<std::vector<Cell>> rows_;
};

// `text` in lines of at most `width` columns, broken at spaces.
std::vector<std::string> Wrap(std::string_view text, size_t width);

}  // namespace capsd::cli
