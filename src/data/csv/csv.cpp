#include "data/csv/csv.h"

#include <cmath>
#include <fstream>

#include "data/csv/columns.h"

namespace firn::data {
namespace {

/// Whether `mark` could group thousands in `cell`, as in "12,345".
bool could_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell[0] != '0' && cell.size() == at + 4 && cell.find_first_of("eE") == cell.npos;
}

/// Reads cells as numbers, and makes sure that all have one decimal mark.
class NumberReader {
 public:
  explicit NumberReader(const Table& table) : table_(table) {}

  float read(const std::string& cell, size_t column, int64_t row) {
    const std::optional<double> number = parse_cell(cell);
    if (!number || !std::isfinite(static_cast<float>(*number))) {
      throw table_
          .problem(fmt::format("column {} holds \"{}\", which is not a finite number", column + 1, cell.substr(0, 40)),
                   row)
          .help("correct the value or remove the row; write numbers without units or thousands separators");
    }
    for (const char mark : {'.', ','}) {
      if (cell.find(mark) != std::string::npos) note_decimal_mark(cell, mark, row);
    }
    return static_cast<float>(*number);
  }

  void finish() const {
    if (mark_ != ',' || mark_is_decimal_) return;
    throw table_
        .problem(fmt::format("the comma in \"{}\" could mark decimals or thousands", first_marked_), first_marked_row_)
        .help("write the numbers with a decimal point and no thousands separators");
  }

 private:
  void note_decimal_mark(const std::string& cell, char mark, int64_t row) {
    if (mark_ == 0) std::tie(mark_, first_marked_, first_marked_row_) = std::tuple(mark, cell, row);
    if (mark != mark_) {
      throw table_
          .problem(fmt::format("\"{}\" and \"{}\" in row {} use different decimal marks", cell, first_marked_,
                               first_marked_row_),
                   row)
          .help("use one decimal mark, and no thousands separators");
    }
    mark_is_decimal_ = mark_is_decimal_ || !could_group_thousands(cell, mark);
  }

  const Table& table_;
  char mark_ = 0;
  bool mark_is_decimal_ = false;
  std::string first_marked_;
  int64_t first_marked_row_ = 0;
};

/// The size of a sample and, if that is another, of its last axis.
std::vector<int64_t> row_widths(const Shape& sample) {
  std::vector<int64_t> widths = {element_count(sample)};
  int64_t run = widths[0];
  for (const int64_t size : sample) run = size > 1 ? size : run;
  if (run != widths[0]) widths.push_back(run);
  return widths;
}

void add_label(const std::string& label, bool starts_sample, std::vector<std::string>& labels, const Table& table,
               int64_t row) {
  if (label.empty()) throw table.problem("the row has no label", row).help("complete the row or remove it");
  if (starts_sample) labels.push_back(label);
  if (label == labels.back()) return;
  throw table.problem(fmt::format("the label changes from \"{}\" to \"{}\" within a sample", labels.back(), label), row)
      .help("cut the rows of each label to a whole number of samples");
}

std::vector<std::string> feature_names(const Table& table, const Columns& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns.features) {
    if (column < table.header().size()) names.push_back(table.header()[column]);
  }
  return names;
}

}  // namespace

CsvSamples open_csv(const Path& path, const Shape& sample, const DataOptions& options, Diagnostics& diagnostics) {
  const int64_t sample_size = element_count(sample);
  const Table table(path, sample_size, diagnostics);
  const Columns columns = choose_columns(table, row_widths(sample), options, diagnostics);
  const int64_t sample_rows = sample_size > 0 ? sample_size / std::ssize(columns.features) : 1;

  const TemporaryFolder folder;  // a mapping outlives its file
  const Path numbers = folder.path() / "numbers";
  std::ofstream out(numbers, std::ios::binary);
  NumberReader reader(table);
  std::vector<std::string> labels;
  int64_t rows = 0;
  table.for_each_row([&](const Cells& cells, int64_t row) {
    if (cells.size() < columns.least_cells) {
      throw table.problem(fmt::format("the row has {} values, but others have {}", cells.size(), table.width()), row)
          .help("complete the row or remove it");
    }
    const auto cell = [&](size_t column) { return column < cells.size() ? cells[column] : ""; };
    for (const size_t column : columns.features) {
      const float number = reader.read(cell(column), column, row);
      out.write(reinterpret_cast<const char*>(&number), sizeof number);
    }
    if (columns.labels && options.needs_labels)
      add_label(cell(*columns.labels), rows % sample_rows == 0, labels, table, row);
    ++rows;
  });
  if (rows % sample_rows != 0) {
    throw table.problem(fmt::format("{} rows do not make whole samples of {} rows", rows, sample_rows))
        .help("remove the rows of the incomplete sample");
  }
  reader.finish();
  if (!out.flush()) throw error("cannot-write", "the temporary folder is full").help("set TMPDIR to another one");
  Shape shape = sample;
  shape.insert(shape.begin(), rows / sample_rows);
  return {{.name = path.string(),
           .file = std::make_shared<MappedFile>(numbers),
           .shape = shape,
           .strides = strides_of(shape)},
          std::move(labels),
          feature_names(table, columns)};
}

}  // namespace firn::data
