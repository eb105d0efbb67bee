// One call of a layer or an operation, as the function that converts it sees it.
#pragma once

#include <functional>
#include <initializer_list>
#include <set>

#include "import/keras/model.h"
#include "ops/build.h"

namespace firn::keras {

/// A tensor, and the mask that Keras passes along with it: bool, true where a step counts.
struct Signal {
  Signal(Value value = {}, Value mask = {}) : value(value), mask(mask) {}

  Value value;
  Value mask;
};

using Signals = std::vector<Signal>;

/// What all the calls of one import share.
struct Conversion {
  Builder& builder;
  Diagnostics& diagnostics;
  Version version;
  std::string file;  // for advice
  std::function<void(int64_t)> note_sample_rate;
  int64_t calls = 0;
  bool in_training = false;  // inside a model that is called with training=True
  std::set<const Layer*> refused;
  /// Keras 3's MultiHeadAttention strips its arguments of their masks, also for the layers that run after it.
  std::set<size_t> stripped_of_mask;  // by Value::id()
};

/// Notes which options and arguments have been read, so that one that nothing implements cannot pass unnoticed.
class Call {
 public:
  using Names = std::initializer_list<std::string_view>;

  Call(Conversion& conversion, const Layer& layer, const CallSite& site, Signals tensors);

  Conversion& conversion;
  Builder& b;
  const Layer& layer;

  [[nodiscard]] bool is_keras3() const { return conversion.version.is_keras3(); }

  /// An entry of the layer's configuration; null if there is none.
  const Config& option(std::string_view name);
  /// As above, but throws if it is null.
  const Config& required(std::string_view name);
  /// The argument at `position`, else the argument or option with one of the names, else null.
  const Config& argument(size_t position, Names names);
  /// An argument that can only be given by name.
  const Config& keyword(std::string_view name);
  /// For options that make no difference in inference.
  void ignore(Names names);
  void ignore_all_options();
  void ignore_weights() { next_weight_ = layer.weights.size(); }
  /// Whether the model calls the layer, or a model around it, with training=True.
  bool is_training();
  /// Converts another layer, such as the one inside a wrapper, with this call's arguments.
  Signals forward_to(const Layer& inner);
  [[nodiscard]] size_t positional_count() const { return site_.positional.size(); }

  /// The tensors in an argument, however it is nested.
  [[nodiscard]] Signals signals(const Config& argument) const;
  /// A tensor, or a constant from numbers. Python's numbers take the type `like` if there is one.
  Value tensor(const Config& argument, std::optional<DType> like = {});
  /// Integers that may be given as such, as constant tensors, or as a mixture.
  Shape integers(const Config& argument);

  /// The tensors of the first argument.
  Signals inputs();
  /// The only one of those, with its mask.
  Signal only_input();
  /// The same as float32. A `rank` of 0 admits any but a scalar.
  Value input(int64_t rank = 0);
  /// The mask that the call is given, else the one that its first input carries.
  Value mask();

  /// The layer's next weight. A size of -1 admits any.
  Value weight(const Shape& shape);
  /// The next weight if "use_bias" is set, else none.
  Value bias(const Shape& shape);

  /// The error for an option's value that firn does not implement.
  [[nodiscard]] Diagnostic unsupported(std::string_view what) const;
  /// Throws if an option, an argument or a weight has not been read.
  void check_all_read() const;

 private:
  const Config& noted(const Config& entry);

  const CallSite& site_;
  Signals tensors_;
  std::set<const Config*> read_;
  size_t next_weight_ = 0;
};

/// The type that holds one of Keras's: floats of any width are float32.
DType parse_dtype(const Config& dtype);

inline constexpr std::string_view kExportAdvice =
    "export a SavedModel with model.export(\"folder\"), and give firn that folder";

}  // namespace firn::keras
