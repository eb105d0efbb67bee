// Option values. Each parser throws a UsageError that says what it expected.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace firn::cli {

/// "9000", "320K", "1.5M" or "4G", in powers of 1024.
int64_t parse_size(const std::string& text);

/// "60" or "0.5".
double parse_seconds(const std::string& text);

/// "1x28x28x1", "1,28,28,1" or "scalar".
std::vector<int64_t> parse_shape(const std::string& text);

/// "1" or "1:320": an axis, and a step that is 1 unless given.
std::pair<int64_t, int64_t> parse_axis_and_step(const std::string& text);

/// "NAME=VALUE".
std::pair<std::string, std::string> parse_assignment(const std::string& text);

/// "0.5" or "123.7,116.3,103.5".
std::vector<float> parse_numbers(const std::string& text);

/// "a,b".
std::vector<std::string> parse_names(const std::string& text);

}  // namespace firn::cli
