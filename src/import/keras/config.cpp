#include "import/keras/config.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "ir/tensor.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::keras {
namespace {

constexpr int64_t kJsonDepth = 8 * limits::kNesting;
constexpr int64_t kJsonValues = 4'000'000;

/// The parser could count through a callback, but then takes quadratic time for a list of objects.
void require_within_limits(std::string_view json) {
  if (std::ssize(json) > limits::kTextBytes) {
    throw error("limit", "the model's configuration has over {} bytes", with_commas(limits::kTextBytes))
        .help("keep large arrays in weights, not in the arguments of layers");
  }
  int64_t depth = 0;
  int64_t values = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
      continue;
    }
    const bool opens = letter == '[' || letter == '{';
    if (opens) ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (opens || letter == ',') ++values;
    if (depth > kJsonDepth || values > kJsonValues) {
      throw error("limit", "the model's configuration has over {} values, or nests over {} deep",
                  with_commas(kJsonValues), kJsonDepth)
          .help("use a smaller model");
    }
  }
}

/// Wraps the words that Python writes for numbers which JSON lacks, as in {"__float__": "NaN"}.
std::string with_standard_numbers(std::string_view json) {
  std::string result;
  bool in_string = false;
  while (!json.empty()) {
    size_t length = in_string && json.front() == '\\' ? std::min<size_t>(2, json.size()) : 1;
    if (json.front() == '"') in_string = !in_string;
    std::string_view special;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && json.starts_with(word)) special = word;
    }
    if (special.empty()) {
      result += json.substr(0, length);
    } else {
      result += fmt::format(R"({{"__float__":"{}"}})", special);
      length = special.size();
    }
    json.remove_prefix(length);
  }
  return result;
}

/// Unwraps the objects that stand for plain Python values.
Config unwrapped(Config map) {
  const std::string kind = map.class_name();
  Config plain;
  if (kind == "__tuple__" || kind == "TensorShape") {
    plain = map.has("items") ? map["items"] : map["config"]["value"];
  } else if (const Config& special = map["__float__"]; special.is_text()) {
    const double infinity = std::numeric_limits<double>::infinity();
    plain.kind = Config::Kind::real;
    plain.value = special.string == "NaN" ? std::nan("") : special.string == "Infinity" ? infinity : -infinity;
  } else {
    return map;
  }
  plain.key = map.key;
  return plain;
}

Config config_from(const nlohmann::json& json, const std::string& key) {
  Config config{.key = key.substr(0, 256)};
  if (json.is_boolean()) {
    config.kind = Config::Kind::flag;
    config.value = json.get<bool>() ? 1 : 0;
  } else if (json.is_number()) {
    config.kind = json.is_number_float() ? Config::Kind::real : Config::Kind::integer;
    config.value = json.get<double>();
  } else if (json.is_string()) {
    config.kind = Config::Kind::text;
    config.string = json.get<std::string>();
  } else if (json.is_array()) {
    config.kind = Config::Kind::list;
    for (const nlohmann::json& item : json) config.items.push_back(config_from(item, key));
  } else if (json.is_object()) {
    config.kind = Config::Kind::map;
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      config.items.push_back(config_from(*entry, entry.key()));
    }
    return unwrapped(std::move(config));
  }
  return config;
}

nlohmann::json json_from(const Config& config) {
  if (config.kind == Config::Kind::flag) return config.value != 0;
  if (config.kind == Config::Kind::integer) return saturate_to_int64(config.value);
  if (config.is_number()) return config.value;
  if (config.is_text()) return config.string;
  nlohmann::json json = config.is_map()    ? nlohmann::json::object()
                        : config.is_list() ? nlohmann::json::array()
                                           : nullptr;
  for (const Config& item : config.items) (config.is_map() ? json[item.key] : json[json.size()]) = json_from(item);
  return json;
}

}  // namespace

bool Config::has(std::string_view name) const {
  return is_map() && std::ranges::find(items, name, &Config::key) != items.end();
}

const Config& Config::operator[](std::string_view name) const {
  static const Config absent;
  const auto entry = is_map() ? std::ranges::find(items, name, &Config::key) : items.end();
  return entry != items.end() ? *entry : absent;
}

void Config::erase(std::string_view name) {
  std::erase_if(items, [&](const Config& entry) { return entry.key == name; });
}

void Config::expected(std::string_view what) const {
  const std::string subject = key.empty() ? "a missing or misplaced entry" : fmt::format("\"{}\"", key);
  throw error("bad-model", "in the model's configuration, {} should be {}", subject, what)
      .help("load the model in Keras and save it again");
}

double Config::number() const {
  if (!is_number()) expected("a number");
  return value;
}

int64_t Config::integer() const {
  if (!is_number() || value != std::trunc(value) || std::abs(value) > std::numeric_limits<int32_t>::max()) {
    expected("an integer");
  }
  return static_cast<int64_t>(value);
}

const std::string& Config::text() const {
  if (!is_text()) expected("text");
  return string;
}

const std::vector<Config>& Config::list() const {
  if (!is_list()) expected("a list");
  return items;
}

Shape Config::integers() const {
  if (!is_list()) return {integer()};
  Shape values;
  for (const Config& item : items) values.push_back(item.integer());
  return values;
}

Shape Config::integers(size_t count) const {
  Shape values = is_list() ? integers() : Shape(count, integer());
  if (values.size() != count) expected(fmt::format("{} integers", count));
  return values;
}

bool Config::flag_or(bool fallback) const {
  if (is_null()) return fallback;
  if (kind != Kind::flag && kind != Kind::integer) expected("true or false");
  return value != 0;
}

std::string to_json(const Config& config) {
  return json_from(config).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Config parse_config(std::string_view json) {
  require_within_limits(json);
  try {
    return config_from(nlohmann::json::parse(with_standard_numbers(json)), "");
  } catch (const nlohmann::json::exception& problem) {
    throw error("bad-file", "the model's configuration is not valid JSON")
        .note(std::string(problem.what()).substr(0, 200))
        .help("copy or save the model again");
  }
}

}  // namespace firn::keras
