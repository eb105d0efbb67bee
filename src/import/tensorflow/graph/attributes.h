// A node's attributes. They stay protobuf messages, so that those which firn does not understand are written back.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/tensorflow/graph/data_type.h"

namespace firn::tensorflow {

namespace wire {
class AttrValue;
}

/// A SavedModel leaves out attributes that have their default, so the readers take TensorFlow's default.
class Attributes {
 public:
  using Map = std::map<std::string, std::shared_ptr<const wire::AttrValue>, std::less<>>;

  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
  [[nodiscard]] int64_t integer(std::string_view key, int64_t otherwise = 0) const;
  [[nodiscard]] float real(std::string_view key, float otherwise = 0) const;
  [[nodiscard]] bool flag(std::string_view key, bool otherwise = false) const;
  [[nodiscard]] std::string text(std::string_view key, std::string_view otherwise = "") const;
  [[nodiscard]] DataType type(std::string_view key, DataType otherwise = DataType::invalid) const;
  [[nodiscard]] std::vector<int64_t> integers(std::string_view key) const;
  [[nodiscard]] std::vector<float> reals(std::string_view key) const;
  [[nodiscard]] std::vector<DataType> types(std::string_view key) const;
  /// A shape, or one from a list of shapes. Open sizes are negative; nothing if even the rank is open.
  [[nodiscard]] std::optional<Shape> shape(std::string_view key, size_t index = 0) const;
  /// Throws unless the attribute is a well-formed tensor of numbers.
  [[nodiscard]] RawTensor tensor(std::string_view key) const;
  /// The elements of a tensor of strings.
  [[nodiscard]] std::vector<std::string> strings(std::string_view key) const;
  /// The name of the function that an attribute refers to, or "".
  [[nodiscard]] std::string function(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> functions(std::string_view key) const;

  Attributes& set_integer(const std::string& key, int64_t value);
  Attributes& set_flag(const std::string& key, bool value);
  Attributes& set_text(const std::string& key, const std::string& value);
  Attributes& set_type(const std::string& key, DataType value);
  Attributes& set_types(const std::string& key, const std::vector<DataType>& values);
  Attributes& set_shape(const std::string& key, const Shape& value);
  Attributes& set_tensor(const std::string& key, const RawTensor& value);

  /// The keys whose values nothing has read since forget_reads(), but for those of element types.
  [[nodiscard]] std::vector<std::string> unread() const;
  void forget_reads() const { read_.clear(); }

  [[nodiscard]] const Map& all() const { return values_; }
  Map& all() { return values_; }

 private:
  /// An empty value if there is none.
  [[nodiscard]] const wire::AttrValue& find(std::string_view key) const;
  wire::AttrValue& replace(const std::string& key);

  Map values_;
  mutable std::set<std::string, std::less<>> read_;
};

}  // namespace firn::tensorflow
