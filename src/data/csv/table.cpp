#include "data/csv/table.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "data/csv/columns.h"
#include "support/text.h"

namespace firn::data {
namespace {

constexpr int64_t kRowBytes = 1 << 20;
constexpr int64_t kCellBytes = 64;
constexpr size_t kProbedLines = 1000;  // from which the separator and the header are found

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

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
  return cells;
}

bool is_comment(std::string_view line) { return line.starts_with("# "); }

/// A letter for each cell: n for a number, t for text, and a space. Spreadsheets fill out their rows with empty
/// cells, which are left out.
std::string pattern_of(const Cells& cells) {
  std::string pattern;
  for (const std::string& cell : cells) pattern += cell.empty() ? ' ' : parse_cell(cell) ? 'n' : 't';
  return pattern.substr(0, pattern.find_last_not_of(' ') + 1);
}

int64_t numbers_in(const std::string& pattern) { return std::ranges::count(pattern, 'n'); }

struct UsualRow {
  std::string pattern;
  int64_t numbers = 0;  // in all rows of that pattern
  int64_t rows = 0;
};

/// The pattern whose rows hold the most numbers.
UsualRow usual_row(const std::vector<std::string_view>& lines, char separator) {
  std::map<std::string, int64_t> rows;
  UsualRow best;
  for (const std::string_view line : lines) {
    const std::string pattern = pattern_of(split_cells(line, separator));
    const int64_t count = ++rows[pattern];
    if (count * numbers_in(pattern) > best.numbers) best = {pattern, count * numbers_in(pattern), count};
  }
  return best;
}

char find_separator(const std::vector<std::string_view>& lines, int64_t sample_size) {
  const UsualRow by_comma = usual_row(lines, ',');
  for (const char separator : {';', '\t'}) {
    const UsualRow usual = usual_row(lines, separator);
    if (usual.pattern.size() > 1 && 2 * usual.rows > by_comma.rows) return separator;
  }
  const auto names_two = [](std::string_view line) {
    const std::string pattern = pattern_of(split_cells(line, ','));
    return pattern == "tt" || pattern == " t" || line == ",0";  // pandas gives its index no name
  };
  const bool has_decimal_commas = usual_row(lines, ';').rows >= by_comma.rows && std::ranges::none_of(lines, names_two);
  if (sample_size == 1 && has_decimal_commas) return ';';
  return usual_row(lines, ' ').numbers > by_comma.numbers ? ' ' : ',';
}

/// As pandas names an array's columns, perhaps beside "label" or the like.
bool is_numbered_header(const Cells& cells) {
  int64_t next = 0;
  for (const std::string& cell : cells) {
    if (cell == std::to_string(next)) {
      ++next;
    } else if (!cell.empty() && !names_no_feature(cell)) {
      return false;
    }
  }
  return next >= 3;
}

/// Such as "s, g, g, g" or "[s], [V]", below the names.
bool gives_units(Cells cells) {
  std::erase(cells, "");
  const auto is_bracketed = [](const std::string& cell) { return cell.starts_with('(') || cell.starts_with('['); };
  return std::set(cells.begin(), cells.end()).size() < cells.size() || std::ranges::all_of(cells, is_bracketed);
}

/// The row that a spreadsheet adds below a table.
bool is_total(const Cells& cells) {
  const std::string first = to_lower(cells.front());
  return first == "total" || first == "totals" || first == "total:" || first == "grand total";
}

}  // namespace

std::optional<double> parse_cell(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  const char* first = cell.data() + (cell.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, problem] = std::from_chars(first, cell.data() + cell.size(), number);
  if (problem != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
  return number;
}

Table::Table(const Path& path, int64_t sample_size, Diagnostics& diagnostics)
    : path_(path), file_(path), sample_size_(sample_size) {
  if (file_.bytes().substr(0, 1024).find('\0') != std::string_view::npos) {
    throw problem("this is not a .npy, .npz, WAV or CSV file").help("save a table as CSV in UTF-8");
  }
  std::vector<Line> lines;
  std::vector<std::string_view> uncommented;
  int64_t bytes = 0;
  for_each_line([&](const Line& line) {
    lines.push_back(line);
    if (!is_comment(line.text)) uncommented.push_back(line.text);
    bytes += std::ssize(line.text);
    return uncommented.size() < kProbedLines && (bytes < kRowBytes || lines.size() < 4);
  });
  separator_ = find_separator(uncommented, sample_size);
  const std::string usual = usual_row(uncommented, separator_).pattern;
  if (usual.empty()) throw problem("the file holds no rows of numbers").help("pass a .npy, .npz, WAV or CSV file");
  find_start(lines, usual, diagnostics);
}

void Table::find_start(const std::vector<Line>& lines, const std::string& usual, Diagnostics& diagnostics) {
  for (const Line& line : lines) {
    const bool comments = is_comment(line.text);  // numpy.savetxt writes its header as one
    const Cells cells = split_cells(line.text.substr(comments ? 2 : 0), separator_);
    const std::string pattern = pattern_of(cells);
    const bool is_wide = pattern.size() >= usual.size();
    const bool is_numbered = header_.empty() && first_row_ == 0 && is_numbered_header(cells);
    if (is_numbered && pattern.find_first_not_of('n') == std::string::npos) {
      diagnostics.add(warning("csv-header", "the row 0, 1, 2, ... is taken as a header, not as a sample")
                          .in(path_.string())
                          .help("if it is a sample, put a row of column names above it"));
    }
    if (is_numbered || numbers_in(pattern) == 0) {
      if (!is_wide || (comments && pattern.size() > usual.size())) continue;
      if (first_row_ != 0 && !header_.empty()) continue;
      if (header_.empty() || !gives_units(cells)) header_.assign(cells.begin(), cells.begin() + std::ssize(pattern));
      first_row_ = 0;  // what stood above a header was a title, such as "Rate,100"
    } else if (!comments) {
      // A first row with a bad cell is still a row, and gets its error.
      if (first_row_ == 0 && (is_wide || 2 * numbers_in(pattern) > numbers_in(usual))) first_row_ = line.row;
      if (pattern == usual) break;
    }
  }
  if (first_row_ == 0) throw problem("the file holds no rows of numbers").help("put the samples below the header");
  width_ = std::max(usual.size(), header_.size());
}

void Table::for_each_line(const std::function<bool(const Line&)>& use) const {
  std::string_view rest = file_.bytes();
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  for (int64_t row = 1; !rest.empty(); ++row) {
    const auto end = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    const std::string_view text = rest.substr(0, end);
    // A row is split whole, which takes many times its size.
    if (end > kRowBytes + kCellBytes * sample_size_) {
      throw problem(
          fmt::format("the row has {} bytes, too many for a sample of {} values", with_commas(end), sample_size_), row)
          .help("write one sample on each row");
    }
    if (text.find_first_not_of(" \t,;\"") != std::string_view::npos && !use({text, row})) return;
    rest.remove_prefix(std::min(rest.size(), text.size() + (rest.substr(end, 2) == "\r\n" ? 2 : 1)));
    if (row % 256 == 0) file_.release_pages();
  }
}

void Table::for_each_row(const std::function<void(const Cells&, int64_t)>& use) const {
  for_each_line([&](const Line& line) {
    if (line.row < first_row_ || is_comment(line.text)) return true;
    const Cells cells = split_cells(line.text, separator_);
    // Logs that were joined repeat their header.
    const bool is_header = !header_.empty() && cells == header_ && numbers_in(pattern_of(cells)) == 0;
    if (!is_header && !is_total(cells)) use(cells, line.row);
    return true;
  });
}

Diagnostic Table::problem(std::string_view what, int64_t row) const {
  return error("bad-data", "{}", what).in(path_.string()).at(row > 0 ? fmt::format("row {}", row) : "");
}

}  // namespace firn::data
