// The JSON in which Keras describes a model, with accessors that throw a Diagnostic where the type is wrong.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace firn::keras {

/// Of the Keras that saved a file. Some layers compute different things in different ones.
struct Version {
  int generation = 2;
  int release = 0;
  bool predates_tensorflow2 = false;  // Keras 2.3 or earlier, from outside TensorFlow

  [[nodiscard]] bool is_keras3() const { return generation == 3; }
  /// Whether recurrent layers and TimeDistributed pass their input's mask on, as they did before Keras 3.16.
  [[nodiscard]] bool sequence_layers_keep_masks() const { return !is_keras3() || release < 16; }
};

struct Config {
  /// `tensor` is no JSON: it stands in a call's arguments for the tensor whose index is `value`.
  enum class Kind : uint8_t { null, flag, integer, real, text, list, map, tensor };

  Kind kind = Kind::null;
  std::string key;  // of the nearest map entry, for messages
  double value = 0;
  std::string string;
  std::vector<Config> items;  // of a list; or of a map, sorted by key as Keras flattens it

  static Config tensor_at(size_t index) { return {.kind = Kind::tensor, .value = static_cast<double>(index)}; }

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] bool is_number() const { return kind == Kind::integer || kind == Kind::real; }
  [[nodiscard]] bool is_text() const { return kind == Kind::text; }
  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind == Kind::map; }
  [[nodiscard]] bool is_tensor() const { return kind == Kind::tensor; }

  /// None or False. An option that is switched off cannot change the result.
  [[nodiscard]] bool is_off() const { return is_null() || (kind == Kind::flag && value == 0); }

  [[nodiscard]] bool has(std::string_view name) const;
  /// The entry of a map; null if there is none.
  const Config& operator[](std::string_view name) const;
  void erase(std::string_view name);
  /// The "class_name" of a serialized object, else "".
  [[nodiscard]] std::string class_name() const { return (*this)["class_name"].string; }

  [[nodiscard]] double number() const;
  [[nodiscard]] int64_t integer() const;  // within 32 bits, so that products of two do not overflow
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const std::vector<Config>& list() const;
  /// A list of integers, or one.
  [[nodiscard]] Shape integers() const;
  /// `count` integers, or one that stands for them all.
  [[nodiscard]] Shape integers(size_t count) const;

  // With a value for null.
  [[nodiscard]] bool flag_or(bool fallback) const;
  [[nodiscard]] double number_or(double fallback) const { return is_null() ? fallback : number(); }
  [[nodiscard]] int64_t integer_or(int64_t fallback) const { return is_null() ? fallback : integer(); }
  [[nodiscard]] std::string text_or(const std::string& fallback) const { return is_null() ? fallback : text(); }

  [[noreturn]] void expected(std::string_view what) const;
};

std::string to_json(const Config& config);
/// Also reads Python's NaN and Infinity. Tuples and shapes become lists.
Config parse_config(std::string_view json);

}  // namespace firn::keras
