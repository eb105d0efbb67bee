// One operator of the file, as the functions that import operators see it.
#pragma once

#include <functional>
#include <variant>

#include "import/tflite/tensors.h"
#include "ops/build.h"

namespace firn::tflite {

class Call {
 public:
  /// `inputs` has an empty Value for each one left out. `results` are the types that the file declares.
  Call(Builder& builder, const Operator& op, Values inputs, std::vector<Type> results)
      : b(builder), op(op), options(op.options), inputs_(std::move(inputs)), results_(std::move(results)) {}

  Builder& b;
  const Operator& op;
  const Options& options;
  std::function<void(int64_t)> note_sample_rate = [](int64_t) {};
  /// Whether shapes may differ from the declared ones: after --shape, and inside loops.
  bool is_resized = false;
  /// What a recurrent operator leaves in its variable tensors, by input.
  std::map<size_t, Value> updates;
  /// State that TFLM's kernel keeps to itself, by a name within the operator. Assign to it for the next invocation.
  std::function<Value&(std::string_view what, const Tensor& initial)> state;

  [[nodiscard]] size_t count() const { return inputs_.size(); }
  [[nodiscard]] bool has(size_t i) const { return i < inputs_.size() && inputs_[i]; }
  /// An input with the type that the file gives it. Throws if it is missing.
  [[nodiscard]] Value raw(size_t i) const;
  /// An input to compute with: uint8 comes as int8, and all that is quantized as float after use_floats().
  [[nodiscard]] Value in(size_t i) const;
  [[nodiscard]] Value in(size_t i, int64_t rank) const;
  [[nodiscard]] Value optional(size_t i) const { return has(i) ? in(i) : Value(); }
  [[nodiscard]] Values all() const;
  /// The values of a constant input; exactly `length` of them if that is given.
  [[nodiscard]] std::vector<int64_t> ints(size_t i, std::string_view what, std::optional<int64_t> length = {}) const;
  [[nodiscard]] int64_t integer(size_t i, std::string_view what) const { return ints(i, what, 1)[0]; }

  [[nodiscard]] size_t result_count() const { return results_.size(); }
  [[nodiscard]] const Type& declared(size_t i = 0) const { return results_.at(i); }
  /// The element to compute result `i` in.
  [[nodiscard]] Element element(size_t i = 0) const;
  [[nodiscard]] ops::Activation activation() const;

  /// For an operator without an integer form: dequantize its inputs, and quantize its results.
  void use_floats() { uses_floats_ = true; }
  [[nodiscard]] bool uses_floats() const { return uses_floats_; }

  /// Adds an operator whose result, if it rescales, has the declared scale and zero point.
  [[nodiscard]] Value add(const Op& operation, const Values& inputs) const;
  /// Applies the fused activation as a node of its own.
  [[nodiscard]] Value activated(Value x) const;

 private:
  Values inputs_;
  std::vector<Type> results_;
  bool uses_floats_ = false;
};

/// The error for operands that no valid file has.
template <typename... Args>
Diagnostic malformed(fmt::format_string<Args...> format, Args&&... args) {
  return error("bad-operator", format, std::forward<Args>(args)...)
      .help("the file is inconsistent; convert the model again");
}

/// The error for a valid form of an operator that firn cannot compile.
Diagnostic unsupported_form(std::string_view what);

using Handler = std::function<Values(Call&)>;
/// A builtin operator, the name of a custom one, or a special case such as "RESHAPE on complex64".
using OperatorKey = std::variant<Builtin, std::string>;
using Handlers = std::map<OperatorKey, Handler>;

// Each file of operators adds its own.
void add_detection(Handlers& handlers);
void add_elementwise(Handlers& handlers);
void add_indexing(Handlers& handlers);
void add_layers(Handlers& handlers);
void add_mediapipe(Handlers& handlers);
void add_movement(Handlers& handlers);
void add_recurrent(Handlers& handlers);
void add_signal(Handlers& handlers);
void add_spectra(Handlers& handlers);

/// Null if firn cannot import the operator.
const Handler* find_handler(const OperatorKey& key);

}  // namespace firn::tflite
