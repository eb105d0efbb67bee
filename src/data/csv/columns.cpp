#include "data/csv/columns.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "support/text.h"

namespace firn::data {
namespace {

/// Whether `name` is one of `words`, in any case and perhaps with a suffix that names no other quantity.
bool is_named(std::string_view name, std::initializer_list<std::string_view> words) {
  std::string plain = to_lower(name.substr(0, name.find_first_of("([")));
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.' || c == ':'; });
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (!plain.starts_with(word)) return false;
    constexpr std::string_view kSuffixes[] = {"", "id", "no", "number", "s", "sec", "ms", "us", "ns", "utc"};
    return std::ranges::count(kSuffixes, std::string_view(plain).substr(word.size())) > 0;
  });
}

bool names_labels(std::string_view name) {
  return is_named(name, {"label", "class", "classlabel", "target", "groundtruth"});
}
bool may_name_labels(std::string_view name) { return is_named(name, {"activity", "gesture", "category", "outcome"}); }
bool names_times(std::string_view name) {
  return is_named(name, {"time", "timestamp", "date", "datetime", "unixtime", "epoch", "elapsed", "elapsedtime",
                         "secondselapsed", "seconds", "millis", "micros", "uptime"});
}
bool names_rows(std::string_view name) { return is_named(name, {"index", "idx", "id", "row", "#", "unnamed0"}); }

/// A number with a unit, such as "12 mg": a feature that needs mending, where "12:30" or "walk" is none.
bool has_unit(const std::string& cell) {
  const size_t end = cell.find_first_not_of("+-.,0123456789");
  return end != std::string::npos && parse_cell(cell.substr(0, end)) &&
         cell.find_first_of("0123456789", end) == std::string::npos;
}

/// What a column holds.
struct Contents {
  int64_t numbers = 0;
  int64_t texts = 0;
  bool is_whole = true;
  double first = 0;
  double last = 0;
  double least_step = std::numeric_limits<double>::infinity();
  double greatest_step = -std::numeric_limits<double>::infinity();

  void add(const std::string& cell) {
    const std::optional<double> number = parse_cell(cell);
    if (!number) {
      if (!cell.empty()) ++(has_unit(cell) ? numbers : texts);
      return;
    }
    if (numbers++ == 0) {
      first = *number;
    } else {
      least_step = std::min(least_step, *number - last);
      greatest_step = std::max(greatest_step, *number - last);
    }
    last = *number;
    is_whole = is_whole && last == std::trunc(last);
  }
  [[nodiscard]] bool is_numeric() const { return numbers > 0 && numbers >= texts; }
  [[nodiscard]] bool never_falls() const { return least_step >= 0; }
  /// As row numbers and a logger's clock do, and measurements do not.
  [[nodiscard]] bool ticks() const {
    constexpr double kUnixTime = 1e9;  // since 2001
    const bool counts = numbers >= 3 && (first == 0 || first == 1) && least_step == 1 && greatest_step == 1;
    const bool is_even = numbers >= 6 && least_step > 0 && greatest_step <= 2 * least_step;
    return counts || is_even || (first > kUnixTime && never_falls());
  }
};

struct Column {
  std::string name;
  Contents contents;
  std::string_view instead;  // what it holds instead of a feature, if anything
  bool is_certain = true;    // else it is left out only if there are too many columns
};

std::vector<Column> survey(const Table& table) {
  std::vector<Column> columns(table.width());
  for (size_t i = 0; i < table.header().size(); ++i) columns[i].name = table.header()[i];
  table.for_each_row([&](const Cells& cells, int64_t row) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i < columns.size()) {
        columns[i].contents.add(cells[i]);
      } else if (parse_cell(cells[i])) {
        throw table.problem(fmt::format("the row has {} values, but others have {}", i + 1, columns.size()), row)
            .help("correct the row or remove it; write numbers without thousands separators");
      }
    }
  });
  return columns;
}

void judge(Column& column, size_t index, const Table& table) {
  const Contents& contents = column.contents;
  const std::string& name = column.name;
  const auto is_axis = [](const std::string& other) { return to_lower(other) == "x" || to_lower(other) == "z"; };
  const auto decide = [&](std::string_view instead, bool is_certain) {
    column.instead = instead;
    column.is_certain = is_certain;
  };
  if (!contents.is_numeric()) {
    decide(contents.texts > 0 ? "text" : "empty", true);
  } else if (names_labels(name)) {
    decide("labels", true);
  } else if (names_times(name)) {
    decide("times", contents.never_falls());
  } else if (names_rows(name) || (index == 0 && name.empty() && !table.header().empty())) {  // as pandas leaves it
    decide("row numbers", contents.is_whole && contents.least_step > 0 && contents.ticks());
  } else if (contents.ticks() && (index == 0 || to_lower(name) == "t")) {
    decide("times or row numbers", false);
  } else if (contents.is_whole &&
             (may_name_labels(name) || (to_lower(name) == "y" && std::ranges::none_of(table.header(), is_axis)))) {
    decide("labels", false);
  }
}

std::string described(const std::vector<Column>& columns, size_t index) {
  const Column& column = columns[index];
  return (column.name.empty() ? fmt::format("{}", index + 1) : fmt::format("{} \"{}\"", index + 1, column.name)) +
         (column.instead.empty() ? "" : fmt::format(" ({})", column.instead));
}

std::string listed(const std::vector<Column>& columns) {
  constexpr size_t kAtEachEnd = 12;
  std::vector<std::string> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i < kAtEachEnd || i + kAtEachEnd >= columns.size()) {
      parts.push_back(described(columns, i));
    } else if (i == kAtEachEnd) {
      parts.emplace_back("...");
    }
  }
  return "the columns are " + join(parts);
}

/// By its name, else by that in another case, else by its number from 1.
std::optional<size_t> find_column(const std::vector<Column>& columns, const std::string& word, const Table& table) {
  for (const bool exactly : {true, false}) {
    const auto matches = [&](const Column& column) {
      return exactly ? column.name == word : to_lower(column.name) == to_lower(word);
    };
    const auto count = std::ranges::count_if(columns, matches);
    if (count == 1) return std::ranges::find_if(columns, matches) - columns.begin();
    if (count == 0) continue;
    throw table.problem(fmt::format("{} columns are called \"{}\"", count, word))
        .note(listed(columns))
        .help("give its number");
  }
  size_t number = 0;
  const char* end = word.data() + word.size();
  const bool is_number = std::from_chars(word.data(), end, number).ptr == end;
  return is_number && number >= 1 && number <= columns.size() ? std::optional(number - 1) : std::nullopt;
}

std::vector<size_t> picked(const std::vector<Column>& columns, const std::vector<std::string>& words,
                           const Table& table) {
  std::vector<size_t> indices;
  for (const std::string& word : words) {
    std::optional<size_t> first = find_column(columns, word, table);
    std::optional<size_t> last = first;
    if (const size_t dash = word.find('-', 1); !first && dash != std::string::npos && dash + 1 < word.size()) {
      first = find_column(columns, word.substr(0, dash), table);
      last = find_column(columns, word.substr(dash + 1), table);
    }
    if (!first || !last || *last < *first) {
      throw table.problem(fmt::format("--columns names \"{}\", which the table does not have", word))
          .note(listed(columns))
          .help("give names, numbers from 1, or ranges such as 2-4");
    }
    for (size_t i = *first; i <= *last; ++i) indices.push_back(i);
  }
  return indices;
}

std::vector<size_t> kept(const std::vector<Column>& columns, bool keeps_doubtful) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].instead.empty() || (keeps_doubtful && !columns[i].is_certain)) indices.push_back(i);
  }
  return indices;
}

}  // namespace

bool names_no_feature(std::string_view name) {
  return names_labels(name) || may_name_labels(name) || names_times(name) || names_rows(name);
}

Columns choose_columns(const Table& table, const std::vector<int64_t>& widths, const DataOptions& options,
                       Diagnostics& diagnostics) {
  std::vector<Column> columns = survey(table);
  Columns chosen;
  for (size_t i = 0; i < columns.size(); ++i) {
    judge(columns[i], i, table);
    if (columns[i].contents.is_numeric()) chosen.least_cells = i + 1;
  }
  const auto fits = [&](size_t count) { return std::ranges::count(widths, static_cast<int64_t>(count)) > 0; };
  // Another file than that of --validate may well lack the labels.
  if (!options.label_column.empty() && (options.needs_labels || !fits(kept(columns, true).size()))) {
    chosen.labels = find_column(columns, options.label_column, table);
    if (chosen.labels) columns[*chosen.labels] = {columns[*chosen.labels].name, {}, "labels"};
    if (!chosen.labels && options.needs_labels) {
      throw table
          .problem(fmt::format("--labels gives \"{}\", which is neither a file nor a column", options.label_column))
          .note(listed(columns))
          .help("give a column's name, or its number from 1");
    }
  }

  const bool is_picked = !options.columns.empty();
  chosen.features = is_picked ? picked(columns, options.columns, table) : kept(columns, true);
  if (!is_picked && !fits(chosen.features.size()) && fits(kept(columns, false).size()))
    chosen.features = kept(columns, false);
  if (!fits(chosen.features.size())) {
    throw table
        .problem(fmt::format("{} {} columns{}, but the model's input takes {}",
                             is_picked ? "--columns picks" : "the table has", chosen.features.size(),
                             is_picked ? "" : " that may be features", join(widths, " or ")))
        .note(listed(columns))
        .help(
            "pick the features with --columns, as in --columns ax,ay,az or --columns 2-4; leave out labels and times");
  }
  std::vector<std::string> skipped;
  for (size_t i = 0; !is_picked && i < columns.size(); ++i) {
    if (!std::ranges::binary_search(chosen.features, i)) skipped.push_back(described(columns, i));
  }
  if (!skipped.empty()) {
    diagnostics.add(remark("csv-columns", "skipped the column{} {}", skipped.size() > 1 ? "s" : "", join(skipped))
                        .in(table.path().string())
                        .help("to choose the features yourself, give --columns"));
  }
  return chosen;
}

}  // namespace firn::data
