// Small text helpers, above all for names that come from a model and must stay harmless text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace firn {

/// Valid UTF-8 without control characters; whatever else there is becomes `\xNN`.
std::string printable(std::string_view text);

/// Text that is safe inside a C comment of either style, and short.
std::string comment_text(std::string_view text);

/// A C identifier that resembles `text`.
std::string identifier(std::string_view text);

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
std::string join(std::span<const int64_t> numbers, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);

/// 1234567 as "1,234,567".
std::string with_commas(int64_t number);

/// The few candidates that `name` could be a misspelling of, nearest first.
std::vector<std::string> near_matches(std::string_view name, std::span<const std::string> candidates);

}  // namespace firn
