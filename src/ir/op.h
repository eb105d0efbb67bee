// What the IR knows of an operator. The operators themselves are plain structs, in ops/.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace firn {

using Types = std::span<const Type>;
using Tensors = std::span<const Tensor>;

/// An operator is a struct with
///
///     static constexpr std::string_view kName;
///     std::string attributes() const;   // every field as text: for printing, and to recognise equal nodes
///     Type infer(Types inputs) const;   // throws a Diagnostic if the inputs do not fit
///     void evaluate(Tensors inputs, Tensor& output) const;   // the output comes typed and zeroed
///
/// One with several results returns std::vector<Type> and takes std::span<Tensor>. It may also have
///
///     int64_t macs(Types inputs, Types outputs) const;
///     bool rescales() const;   // on quantized inputs, its result may have a scale and zero point of its own
template <typename T>
concept Operator = requires(const T& op, Types types) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { op.attributes() } -> std::same_as<std::string>;
  op.infer(types);
};

/// Any operator, as an immutable value.
class Op {
 public:
  template <Operator T>
  Op(T op) : self_(std::make_shared<const Holder<T>>(std::move(op))) {}

  /// The operator if it is a T, else null.
  template <Operator T>
  [[nodiscard]] const T* as() const {
    return name() == T::kName ? static_cast<const T*>(self_->address()) : nullptr;
  }

  [[nodiscard]] std::string_view name() const { return self_->name(); }
  [[nodiscard]] std::string attributes() const { return self_->attributes(); }
  [[nodiscard]] std::vector<Type> infer(Types inputs) const { return self_->infer(inputs); }
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const { self_->evaluate(inputs, outputs); }
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const { return self_->macs(inputs, outputs); }
  [[nodiscard]] bool rescales() const { return self_->rescales(); }

 private:
  struct Interface {
    virtual ~Interface() = default;
    [[nodiscard]] virtual const void* address() const = 0;
    [[nodiscard]] virtual std::string_view name() const = 0;
    [[nodiscard]] virtual std::string attributes() const = 0;
    [[nodiscard]] virtual std::vector<Type> infer(Types inputs) const = 0;
    virtual void evaluate(Tensors inputs, std::span<Tensor> outputs) const = 0;
    [[nodiscard]] virtual int64_t macs(Types inputs, Types outputs) const = 0;
    [[nodiscard]] virtual bool rescales() const = 0;
  };

  template <typename T>
  struct Holder final : Interface {
    T op;

    explicit Holder(T held) : op(std::move(held)) {}
    [[nodiscard]] const void* address() const override { return &op; }
    [[nodiscard]] std::string_view name() const override { return T::kName; }
    [[nodiscard]] std::string attributes() const override { return op.attributes(); }
    [[nodiscard]] std::vector<Type> infer(Types inputs) const override { return {op.infer(inputs)}; }
    void evaluate(Tensors inputs, std::span<Tensor> outputs) const override {
      if constexpr (std::same_as<decltype(op.infer({})), Type>) {
        op.evaluate(inputs, outputs[0]);
      } else {
        op.evaluate(inputs, outputs);
      }
    }
    [[nodiscard]] int64_t macs([[maybe_unused]] Types inputs, [[maybe_unused]] Types outputs) const override {
      if constexpr (requires { op.macs(inputs, outputs); }) return op.macs(inputs, outputs);
      return 0;
    }
    [[nodiscard]] bool rescales() const override {
      if constexpr (requires { op.rescales(); }) return op.rescales();
      return false;
    }
  };

  std::shared_ptr<const Interface> self_;
};

}  // namespace firn
