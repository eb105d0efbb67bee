// One operation, as the function that converts it sees it.
#pragma once

#include <functional>
#include <set>

#include "import/pytorch/program.h"
#include "ops/compose.h"

namespace firn::pytorch {

/// A tensor of the program. A complex one is two of floats.
struct Parts {
  Value value;
  Value imaginary;
};

/// Notes which arguments have been read, so that one that nothing implements cannot pass unnoticed.
class Call {
 public:
  using Lookup = std::function<Parts(const Argument&)>;

  Call(Builder& b, const Program& program, const Operation& operation, Lookup lookup, Diagnostics& diagnostics)
      : b(b), operation(operation), diagnostics(diagnostics), program_(program), lookup_(std::move(lookup)) {}

  Builder& b;
  const Operation& operation;
  Diagnostics& diagnostics;

  /// By its name in ATen's schema, or "" for the first. It is none if it has its default.
  const Argument& operator[](std::string_view name);
  bool has(std::string_view name) { return !(*this)[name].is_none(); }
  void ignore(std::initializer_list<std::string_view> names);

  Parts parts(std::string_view name);
  /// A tensor, or a number as one.
  Value tensor(std::string_view name);
  Value tensor(std::string_view name, DType dtype) { return as_dtype((*this)[name], name, dtype); }
  Value real(std::string_view name) { return tensor(name, DType::f32); }
  Value optional(std::string_view name) { return has(name) ? tensor(name) : Value(); }
  /// With an empty Value for each None.
  Values tensors(std::string_view name);
  Value self() { return tensor(""); }
  Value real_self() { return real(""); }

  double number(std::string_view name, std::optional<double> fallback = {});
  /// Within 32 bits, so that products of two do not overflow.
  int64_t integer(std::string_view name, std::optional<double> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return number(name, fallback ? 1 : 0) != 0; }
  std::string text(std::string_view name, std::string_view fallback);
  /// A list, or one number, or none.
  std::vector<double> numbers(std::string_view name);
  Shape integers(std::string_view name);
  /// `count` integers, or one that stands for them all.
  Shape integers(std::string_view name, int64_t count, int64_t fallback);

  const TensorFacts& facts(std::string_view name) { return program_.facts((*this)[name].text); }
  /// What PyTorch's rules of promotion gave the first result.
  [[nodiscard]] DType result_dtype() const;
  /// The digit in a name such as "max_pool2d".
  [[nodiscard]] int64_t spatial_rank() const;

  [[nodiscard]] Diagnostic unsupported(std::string_view what) const;
  /// For a layer that is random in training, and that was exported in that mode.
  void warn_of_training();
  void check_all_read() const;

 private:
  double constant_number(const Argument& argument, std::string_view name);
  Value as_dtype(const Argument& argument, std::string_view name, DType dtype);

  const Program& program_;
  Lookup lookup_;
  std::set<const Argument*> read_;
};

inline constexpr std::string_view kOperatorAdvice =
    "write this step with other operators, cut it off with --inputs or --outputs, or try ONNX: "
    "torch.onnx.export(model, (example,), \"model.onnx\")";

}  // namespace firn::pytorch
