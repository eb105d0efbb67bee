#include "data/csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <optional>

#include "support/text.h"

namespace firn::data {
namespace {

using Cells = std::vector<std::string>;

constexpr int64_t kRowBytes = 1 << 20;
constexpr int64_t kCellBytes = 64;

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

/// Without the empty cells at the end, which spreadsheets add to fill out their rows.
Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c != separator || quoted) {
      cells.back().push_back(c);
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = trimmed(cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> parse_cell(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  const char* first = cell.data() + (cell.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, problem] = std::from_chars(first, cell.data() + cell.size(), number);
  if (problem != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
  return number;
}

int64_t count_numbers(const Cells& cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return parse_cell(cell).has_value(); });
}

/// Whether `mark` could group thousands in `cell`, as in "12,345".
bool could_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell[0] != '0' && cell.size() == at + 4 && cell.find_first_of("eE") == cell.npos;
}

class CsvReader {
 public:
  CsvReader(const Path& path, const Shape& sample, Diagnostics& diagnostics)
      : path_(path), sample_size_(element_count(sample)), run_(sample_size_), diagnostics_(diagnostics) {
    for (const int64_t size : sample) run_ = size > 1 ? size : run_;
  }

  /// Writes the numbers as float32 and returns how many samples they make.
  int64_t convert(const MappedFile& file, std::ostream& out) {
    std::string_view text = file.bytes();
    if (text.substr(0, 1024).find('\0') != text.npos) {
      throw problem("this is not a .npy, .npz or CSV file").help("save a table as CSV in UTF-8");
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    while (!text.empty()) {
      const auto end = static_cast<size_t>(std::ranges::find_if(text, is_line_end) - text.begin());
      ++row_;
      read_line(text.substr(0, end), out);
      text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
      if (row_ % 256 == 0) file.release_pages();
    }
    row_ = 0;
    check_whole_table();
    return numbers_ / sample_size_;
  }

 private:
  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

  [[nodiscard]] Diagnostic problem(std::string_view what) const {
    return error("bad-data", "{}", what).in(path_.string()).at(row_ > 0 ? fmt::format("row {}", row_) : "");
  }
  [[nodiscard]] bool fits(int64_t width) const { return width == sample_size_ || width == run_; }

  void read_line(std::string_view line, std::ostream& out) {
    // A row is split whole, which takes many times its size.
    if (std::ssize(line) > kRowBytes + kCellBytes * sample_size_) {
      throw problem(fmt::format("the row has {} bytes, too many for a sample of {} values",
                                with_commas(std::ssize(line)), sample_size_))
          .help("write one sample on each row");
    }
    if (line.starts_with("# ") || line.find_first_not_of(" \t,;\"") == line.npos) return;
    if (width_ == 0 && !starts_table(line)) return;
    Cells cells = split_cells(line, separator_);
    if (has_index_ && !cells.empty()) cells.erase(cells.begin());
    if (std::ssize(cells) != width_) {
      throw problem(fmt::format("the row has {} values, but the first has {}", cells.size(), width_))
          .help("complete the row or remove it");
    }
    for (size_t column = 0; column < cells.size(); ++column) {
      const float number = read_number(cells[column], column);
      out.write(reinterpret_cast<const char*>(&number), sizeof number);
    }
    numbers_ += width_;
  }

  /// The separator that finds numbers in the shape of the model's input, else the most numbers.
  [[nodiscard]] char best_separator(std::string_view line) const {
    char best = ',';
    int64_t most = 0;
    for (const char separator : {';', '\t', ',', ' '}) {
      const Cells cells = split_cells(line, separator);
      const int64_t numbers = count_numbers(cells);
      if (numbers == std::ssize(cells) && (fits(numbers) || numbers > 1)) return separator;
      if (numbers > most && separator != ' ') std::tie(best, most) = std::pair(separator, numbers);
    }
    return best;
  }

  /// Skips titles and the header; at the first row of numbers, settles the separator and the width.
  bool starts_table(std::string_view line) {
    separator_ = best_separator(line);
    const Cells cells = split_cells(line, separator_);
    const int64_t numbers = count_numbers(cells);
    const bool is_text = numbers == 0 || (2 * numbers <= std::ssize(cells) && !fits(std::ssize(cells)));
    if (is_text || (!has_header_ && is_numbered_header(cells))) {
      has_header_ = true;
      has_index_ = !cells.empty() && cells[0].empty();  // pandas leaves its index column unnamed
      if (!is_text) {
        diagnostics_.add(warning("csv-header", "the row 0, 1, 2, ... is taken as a header, not as a sample")
                             .in(path_.string())
                             .help("if it is a sample, put a row of column names above it"));
      }
      return false;
    }
    has_index_ = has_index_ && fits(std::ssize(cells) - 1);
    width_ = std::ssize(cells) - (has_index_ ? 1 : 0);
    if (!fits(width_)) {
      throw problem(
          fmt::format("the row has {} values, but a sample of the model's input has {}", width_, sample_size_))
          .help("write one sample on each row, without columns for labels, times or row numbers");
    }
    return true;
  }

  static bool is_numbered_header(const Cells& cells) {
    const size_t first = cells[0].empty() ? 1 : 0;
    for (size_t i = first; i < cells.size(); ++i) {
      if (cells[i] != std::to_string(i - first)) return false;
    }
    return cells.size() >= 3;
  }

  float read_number(const std::string& cell, size_t column) {
    const std::optional<double> number = parse_cell(cell);
    if (!number || !std::isfinite(static_cast<float>(*number))) {
      throw problem(fmt::format("column {} holds \"{}\", which is not a finite number", column + 1, cell.substr(0, 40)))
          .help("correct the value or remove the row; write numbers without units or thousands separators");
    }
    for (const char mark : {'.', ','}) {
      if (cell.find(mark) != std::string::npos) note_decimal_mark(cell, mark);
    }
    return static_cast<float>(*number);
  }

  void note_decimal_mark(const std::string& cell, char mark) {
    if (mark_ == 0) std::tie(mark_, first_marked_, first_marked_row_) = std::tuple(mark, cell, row_);
    if (mark != mark_) {
      throw problem(fmt::format("\"{}\" and \"{}\" in row {} use different decimal marks", cell, first_marked_,
                                first_marked_row_))
          .help("use one decimal mark, and no thousands separators");
    }
    mark_is_decimal_ = mark_is_decimal_ || !could_group_thousands(cell, mark);
  }

  void check_whole_table() {
    if (numbers_ == 0) throw problem("the file holds no rows of numbers").help("pass a .npy, .npz or CSV file");
    if (numbers_ % sample_size_ != 0) {
      throw problem(fmt::format("{} rows do not make whole samples of {} rows", numbers_ / run_, sample_size_ / run_))
          .help("remove the rows of the incomplete sample");
    }
    if (mark_ == ',' && !mark_is_decimal_) {
      row_ = first_marked_row_;
      throw problem(fmt::format("the comma in \"{}\" could mark decimals or thousands", first_marked_))
          .help("write the numbers with a decimal point and no thousands separators");
    }
  }

  const Path& path_;
  int64_t sample_size_;
  int64_t run_;  // the size of the sample's last axis
  Diagnostics& diagnostics_;
  int64_t row_ = 0;
  int64_t width_ = 0;
  int64_t numbers_ = 0;
  char separator_ = ',';
  bool has_header_ = false;
  bool has_index_ = false;
  char mark_ = 0;
  bool mark_is_decimal_ = false;
  std::string first_marked_;
  int64_t first_marked_row_ = 0;
};

}  // namespace

Array open_csv(const Path& path, const Shape& sample, Diagnostics& diagnostics) {
  const TemporaryFolder folder;  // a mapping outlives its file
  const Path numbers = folder.path() / "numbers";
  std::ofstream out(numbers, std::ios::binary);
  Shape shape = sample;
  shape.insert(shape.begin(), CsvReader(path, sample, diagnostics).convert(MappedFile(path), out));
  if (!out.flush()) throw error("cannot-write", "the temporary folder is full").help("set TMPDIR to another one");
  return {.name = path.string(),
          .file = std::make_shared<MappedFile>(numbers),
          .shape = shape,
          .strides = strides_of(shape)};
}

}  // namespace firn::data
