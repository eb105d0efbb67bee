#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace firn {
namespace {

/// The length of the printable UTF-8 character that starts `text`, or 0.
size_t printable_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0xFFU >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  const uint32_t least = length == 2 ? 0xA0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  const bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < least || code > 0x10FFFF || surrogate || reorders_text ? 0 : length;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool is_ascii_alphanumeric(char c) { return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_character(text);
    result += length > 0 ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", text[0] & 0xFF);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string comment_text(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string result = printable(text.substr(0, kLongest));
  // These could end the comment, start a nested one or a trigraph, or continue the line.
  std::ranges::replace_if(result, [](char c) { return c == '*' || c == '?' || c == '\\'; }, '_');
  return text.size() > kLongest ? result + "..." : result;
}

std::string identifier(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (is_ascii_alphanumeric(c)) {
      result += c;
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  if (result.ends_with('_')) result.pop_back();
  if (result.empty()) return "model";
  return std::isdigit(result[0]) != 0 ? "model_" + result : result;
}

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string join(std::span<const int64_t> numbers, std::string_view separator) {
  std::vector<std::string> parts;
  for (const int64_t number : numbers) parts.push_back(std::to_string(number));
  return join(parts, separator);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(text.size(), end + 1))) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (int at = static_cast<int>(text.size()) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, 1, ',');
  return text;
}

std::vector<std::string> near_matches(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kMost = 4;
  constexpr size_t kCompared = 200;  // characters; the distance is quadratic in them
  const std::string wanted = to_lower(name.substr(0, kCompared));
  const size_t tolerance = std::max<size_t>(2, wanted.size() / 4);
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string lowered = to_lower(std::string_view(candidate).substr(0, kCompared));
    const bool contained = wanted.size() > 2 && lowered.find(wanted) != std::string::npos;
    const auto [shorter, longer] = std::minmax({wanted.size(), lowered.size()});
    if (!contained && longer - shorter > tolerance) continue;
    const size_t distance = edit_distance(wanted, lowered);
    if (distance <= tolerance || contained) ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> matches;
  for (size_t i = 0; i < std::min(kMost, ranked.size()); ++i) matches.push_back(ranked[i].second);
  return matches;
}

}  // namespace firn
