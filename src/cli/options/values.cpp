#include "cli/options/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/command.h"
#include "support/text.h"

namespace firn::cli {

int64_t parse_size(const std::string& text) {
  constexpr double kLargest = 1e12;
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed).ptr;
  const std::string unit = to_lower(end);
  if (unit == "k" || unit == "kb" || unit == "kib") {
    number *= 1024;
  } else if (unit == "m" || unit == "mb" || unit == "mib") {
    number *= 1024 * 1024;
  } else if (unit == "g" || unit == "gb" || unit == "gib") {
    number *= 1024 * 1024 * 1024;
  } else if (!unit.empty() && unit != "b") {
    number = 0;
  }
  if (number >= 1 && number <= kLargest) return static_cast<int64_t>(number);
  throw UsageError(fmt::format("expected a size such as 9000, 320K or 1M, got '{}'", text));
}

double parse_seconds(const std::string& text) {
  constexpr double kLongest = 1e9;
  double number = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr == end && number >= 0 && number <= kLongest) return number;
  throw UsageError(fmt::format("expected a number of seconds, got '{}'", text));
}

std::vector<int64_t> parse_shape(const std::string& text) {
  if (text == "scalar") return {};
  const auto malformed = [&] { return UsageError(fmt::format("expected a shape such as 1x28x28x1, got '{}'", text)); };
  std::vector<int64_t> shape;
  for (const std::string& part : split(text, text.find(',') != std::string::npos ? ',' : 'x')) {
    int64_t size = 0;
    const char* end = part.data() + part.size();
    if (std::from_chars(part.data(), end, size).ptr != end || size < 1) throw malformed();
    shape.push_back(size);
  }
  if (shape.empty()) throw malformed();
  return shape;
}

std::pair<int64_t, int64_t> parse_axis_and_step(const std::string& text) {
  const auto whole = [](const std::string& part, int64_t& number) {
    const auto [end, status] = std::from_chars(part.data(), part.data() + part.size(), number);
    return status == std::errc() && end == part.data() + part.size();
  };
  const size_t colon = text.find(':');
  int64_t axis = 0;
  int64_t step = 1;
  if (whole(text.substr(0, colon), axis) && (colon == std::string::npos || whole(text.substr(colon + 1), step)) &&
      step > 0) {
    return {axis, step};
  }
  throw UsageError(fmt::format("expected an axis, or an axis and a positive step such as 1:320, got '{}'", text));
}

std::pair<std::string, std::string> parse_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw UsageError(fmt::format("expected NAME=VALUE, got '{}'", text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<float> parse_numbers(const std::string& text) {
  std::vector<float> numbers;
  for (const std::string& part : split(text, ',')) {
    float number = NAN;
    const char* end = part.data() + part.size();
    if (std::from_chars(part.data(), end, number).ptr != end || !std::isfinite(number)) {
      throw UsageError(fmt::format("expected numbers with commas between them, got '{}'", text));
    }
    numbers.push_back(number);
  }
  return numbers;
}

std::vector<std::string> parse_names(const std::string& text) {
  std::vector<std::string> names = split(text, ',');
  if (names.empty() || std::ranges::any_of(names, &std::string::empty)) {
    throw UsageError(fmt::format("expected names with commas between them, got '{}'", text));
  }
  return names;
}

}  // namespace firn::cli
