// Finds the table in a text file, as people, loggers and spreadsheets write it: its separator, header and rows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/diagnostics.h"
#include "support/mapped_file.h"

namespace firn::data {

using Cells = std::vector<std::string>;

/// With a decimal point or comma.
std::optional<double> parse_cell(std::string cell);

class Table {
 public:
  /// `sample_size` bounds the length of a row, and tells "1,5" from two columns. Throws if there are no numbers.
  Table(const Path& path, int64_t sample_size, Diagnostics& diagnostics);

  /// The columns' names, as far as there are any.
  [[nodiscard]] const Cells& header() const { return header_; }
  /// How many cells a row has, without empty ones at its end.
  [[nodiscard]] size_t width() const { return width_; }
  /// The rows below the header, but for blank ones, comments and totals. `row` counts the lines from 1.
  void for_each_row(const std::function<void(const Cells& cells, int64_t row)>& use) const;
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Diagnostic problem(std::string_view what, int64_t row = 0) const;

 private:
  struct Line {
    std::string_view text;
    int64_t row = 0;
  };
  /// Until `use` returns false.
  void for_each_line(const std::function<bool(const Line&)>& use) const;
  /// `usual` is the pattern of a row of the table.
  void find_start(const std::vector<Line>& lines, const std::string& usual, Diagnostics& diagnostics);

  Path path_;
  MappedFile file_;
  int64_t sample_size_;
  char separator_ = ',';
  Cells header_;
  size_t width_ = 0;
  int64_t first_row_ = 0;
};

}  // namespace firn::data
