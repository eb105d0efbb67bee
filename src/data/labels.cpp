#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "data/csv/csv.h"
#include "data/csv/table.h"
#include "support/text.h"

namespace firn::data {
namespace {

/// The last column, which is the only one unless pandas has written its index.
Array open_label_table(const Path& path, Diagnostics& diagnostics) {
  Diagnostics repeated;
  const Table table(path, 1, repeated);
  const bool is_plain =
      table.width() == 1 || (table.width() == 2 && !table.header().empty() && table.header()[0].empty());
  if (!is_plain) {
    throw table.problem(fmt::format("the labels have {} columns", table.width()))
        .help("write one class number on each row; for a column of the --validate table, give --labels its name");
  }
  return open_csv(path, {}, {.columns = {std::to_string(table.width())}}, diagnostics).array;
}

/// Empty unless all are class numbers.
std::vector<int64_t> as_class_numbers(const std::vector<std::string>& labels) {
  std::vector<int64_t> numbers;
  for (const std::string& label : labels) {
    const double number = parse_cell(label).value_or(-1);
    if (!(number >= 0 && number <= INT32_MAX) || number != std::trunc(number)) return {};
    numbers.push_back(static_cast<int64_t>(number));
  }
  return numbers;
}

std::string some_of(std::vector<std::string> names) {
  constexpr size_t kMostNames = 20;
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("...");
  }
  return join(names);
}

}  // namespace

int64_t class_count(const Graph& graph) {
  if (graph.outputs().empty()) return 0;
  const Type& type = graph.outputs()[0].value.type();
  const bool is_vector = type.count() > 1 && std::ranges::count(type.shape, type.count()) == 1;
  return is_vector && (type.is_float() || type.is_quantized()) ? type.count() : 0;
}

std::vector<int64_t> read_labels(const Path& path, int64_t count, Diagnostics& diagnostics) {
  const bool is_npy = MappedFile(path).bytes().starts_with("\x93NUMPY");
  const Array array = is_npy ? open_npy(path, path.string()) : open_label_table(path, diagnostics);
  if (array.shape.empty() || array.shape[0] != count || std::ranges::count(array.shape, 0) > 0) {
    throw error("bad-data", "the labels have shape {}, but there are {} samples", to_string(array.shape), count)
        .in(array.name)
        .help("give one class number, or one one-hot row, for each sample");
  }
  std::vector<int64_t> labels;
  for (int64_t i = 0; i < count; ++i) {
    const std::vector<float> row = array.slice(0, i).read().to_floats();
    if (row.size() > 1) {
      labels.push_back(std::ranges::max_element(row) - row.begin());
    } else if (row[0] >= 0 && row[0] == std::trunc(row[0])) {
      labels.push_back(saturate_to_int64(row[0]));
    } else {
      throw error("bad-data", "the label {} is not a class number", row[0])
          .in(array.name)
          .at(fmt::format("sample {}", i))
          .help("number the classes from 0");
    }
  }
  return labels;
}

std::vector<int64_t> number_labels(const std::vector<std::string>& labels, LabelsFrom from,
                                   std::vector<std::string> classes, int64_t scores, Diagnostics& diagnostics) {
  constexpr const char* kNameThem = "name all classes in the order of the model's scores, as in --classes cat,dog";
  const bool is_given = !classes.empty();
  if (!is_given) {
    const std::set<std::string> sorted(labels.begin(), labels.end());
    classes.assign(sorted.begin(), sorted.end());
    const std::vector<int64_t> numbers = as_class_numbers(classes);
    if (from == LabelsFrom::folders && !std::ranges::is_sorted(numbers)) {
      throw error("bad-data", "the folders' names are numbers, which training may have sorted as text: {}",
                  some_of(classes))
          .help(kNameThem);
    }
    if (!numbers.empty() && std::ssize(classes) != scores) return as_class_numbers(labels);
    // With all classes present, 1, 2, 3 and 0, 1, 2 mean the same.
    if (!numbers.empty()) std::ranges::sort(classes, {}, [](const std::string& name) { return *parse_cell(name); });
  }
  if (std::ssize(classes) != scores) {
    throw error("bad-data", "there are {} classes, but the model's first output has {} scores", classes.size(), scores)
        .note("the classes are " + some_of(classes))
        .help(kNameThem);
  }
  std::map<std::string, int64_t> index;
  for (const std::string& name : classes) {
    if (index.emplace(name, std::ssize(index)).second) continue;
    throw error("bad-option", "--classes names \"{}\" twice", name).help(kNameThem);
  }
  std::vector<int64_t> numbers;
  for (const std::string& label : labels) {
    if (!index.contains(label)) throw error("bad-data", "--classes lacks the label \"{}\"", label).help(kNameThem);
    numbers.push_back(index.at(label));
  }
  if (!is_given) {
    diagnostics.add(remark("classes", "the {} give the classes, in this order: {}",
                           from == LabelsFrom::folders ? "folders" : "labels", some_of(classes))
                        .help("if training had another order, give it with --classes"));
  }
  return numbers;
}

}  // namespace firn::data
