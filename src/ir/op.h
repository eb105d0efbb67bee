// What the IR knows of an operator. The operators themselves are plain structs, in ops/.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <typeinfo>
#include <vector>

#include "ir/tensor.h"
#include "ir/traits.h"

namespace firn {

class Builder;
class Value;

using Types = std::span<const Type>;
using Tensors = std::span<const Tensor>;
using Values = std::vector<Value>;

/// An operator is a struct with
///
///     static constexpr std::string_view kName;
///     std::string attributes() const;   // every field as text: for printing, and to recognise equal nodes
///
/// A primitive states its types and its arithmetic:
///
///     Type infer(Types inputs) const;   // throws a Diagnostic if the inputs do not fit
///     void evaluate(Tensors inputs, Tensor& output) const;   // the output comes typed and zeroed
///
/// A composite has instead an expansion into other operators, which defines both. With the second form it rescales,
/// and `result` is the element to give; that of its first input, unless the node says otherwise. It may have `infer`,
/// `evaluate` and `macs` too, to save time.
///
///     Value expand(Builder& b, const Values& inputs) const;
///     Value expand(Builder& b, const Values& inputs, const Element& result) const;
///
/// With several results these are std::vector<Type>, std::span<Tensor> and Values. Either kind may also have
///
///     static constexpr Traits kTraits;   // or Traits traits() const; a composite without has Grid::parts
///     int64_t macs(Types inputs, Types outputs) const;
///     bool rescales() const;   // on quantized inputs, its result may have a scale and zero point of its own
///     auto parts() const;      // a tuple of pointers to the members that Op::part() finds; a null one is absent
template <typename T>
concept Operator = requires(const T& op) {
  { T::kName } -> std::convertible_to<std::string_view>;
  { op.attributes() } -> std::same_as<std::string>;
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

  /// Its member of this type, such as an ops::Activation or an ops::Window; null if it has none.
  template <typename Part>
  [[nodiscard]] const Part* part() const {
    return static_cast<const Part*>(self_->part(typeid(Part)));
  }
  /// The operator with that member, which it has, changed.
  template <typename Part>
  [[nodiscard]] Op with(const Part& value) const {
    Op changed = *this;
    changed.self_ = self_->with(typeid(Part), &value);
    return changed;
  }

  [[nodiscard]] std::string_view name() const { return self_->name(); }
  [[nodiscard]] std::string attributes() const { return self_->attributes(); }
  [[nodiscard]] Traits traits() const { return self_->traits(); }
  [[nodiscard]] std::vector<Type> infer(Types inputs) const { return self_->infer(*this, inputs); }
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const { self_->evaluate(*this, inputs, outputs); }
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const { return self_->macs(*this, inputs, outputs); }
  [[nodiscard]] bool rescales() const { return self_->rescales(); }

  [[nodiscard]] bool is_composite() const { return self_->is_composite(); }
  /// Adds a composite's expansion. `outputs` are the types of its node, or empty if they are not known yet.
  Values expand(Builder& b, const Values& inputs, Types outputs) const;

 private:
  struct Interface {
    virtual ~Interface() = default;
    [[nodiscard]] virtual const void* address() const = 0;
    [[nodiscard]] virtual const void* part(const std::type_info& type) const = 0;
    [[nodiscard]] virtual std::shared_ptr<const Interface> with(const std::type_info& type, const void* part) const = 0;
    [[nodiscard]] virtual std::string_view name() const = 0;
    [[nodiscard]] virtual std::string attributes() const = 0;
    [[nodiscard]] virtual Traits traits() const = 0;
    [[nodiscard]] virtual std::vector<Type> infer(const Op& self, Types inputs) const = 0;
    virtual void evaluate(const Op& self, Tensors inputs, std::span<Tensor> outputs) const = 0;
    [[nodiscard]] virtual int64_t macs(const Op& self, Types inputs, Types outputs) const = 0;
    [[nodiscard]] virtual bool rescales() const = 0;
    [[nodiscard]] virtual bool is_composite() const = 0;
    virtual void expand(Builder& b, const Values& inputs, const Element& result, Values& outputs) const = 0;
  };

  template <typename T>
  struct Holder;

  // What a composite's expansion says.
  [[nodiscard]] std::vector<Type> expanded_types(Types inputs) const;
  void evaluate_expanded(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] int64_t expanded_macs(Types inputs, Types outputs) const;

  std::shared_ptr<const Interface> self_;
};

template <typename T>
struct Op::Holder final : Op::Interface {
  static constexpr bool kComposite = requires { &T::expand; };
  static constexpr bool kTakesResult =
      requires(const T& t, Builder& b, const Values& inputs, const Element& result) { t.expand(b, inputs, result); };

  T op;

  explicit Holder(T held) : op(std::move(held)) {}

  /// Calls `work` with the pointer to the member of this type, if there is one.
  template <typename Work>
  void find([[maybe_unused]] const std::type_info& type, [[maybe_unused]] const Work& work) const {
    if constexpr (requires { op.parts(); }) {
      const auto visit = [&]<typename Part>(Part T::* member) {
        if (member != nullptr && typeid(Part) == type) work(member);
      };
      std::apply([&](auto... members) { (visit(members), ...); }, op.parts());
    }
  }

  [[nodiscard]] const void* address() const override { return &op; }
  [[nodiscard]] const void* part(const std::type_info& type) const override {
    const void* found = nullptr;
    find(type, [&](auto member) { found = &(op.*member); });
    return found;
  }
  [[nodiscard]] std::shared_ptr<const Interface> with(const std::type_info& type, const void* value) const override {
    T changed = op;
    find(type, [&]<typename Part>(Part T::* member) { changed.*member = *static_cast<const Part*>(value); });
    return std::make_shared<const Holder>(std::move(changed));
  }
  [[nodiscard]] std::string_view name() const override { return T::kName; }
  [[nodiscard]] std::string attributes() const override { return op.attributes(); }
  [[nodiscard]] Traits traits() const override {
    if constexpr (requires { op.traits(); }) return op.traits();
    if constexpr (requires { T::kTraits; }) return T::kTraits;
    return {.grid = kComposite ? Grid::parts : Grid::own};
  }
  [[nodiscard]] std::vector<Type> infer([[maybe_unused]] const Op& self, Types inputs) const override {
    if constexpr (kComposite && !requires { op.infer(inputs); }) {
      return self.expanded_types(inputs);
    } else {
      return {op.infer(inputs)};
    }
  }
  void evaluate([[maybe_unused]] const Op& self, Tensors inputs, std::span<Tensor> outputs) const override {
    if constexpr (requires { op.evaluate(inputs, outputs[0]); }) {
      op.evaluate(inputs, outputs[0]);
    } else if constexpr (kComposite && !requires { op.evaluate(inputs, outputs); }) {
      self.evaluate_expanded(inputs, outputs);
    } else {
      op.evaluate(inputs, outputs);
    }
  }
  [[nodiscard]] int64_t macs(const Op& self, Types inputs, Types outputs) const override {
    if constexpr (requires { op.macs(inputs, outputs); }) return op.macs(inputs, outputs);
    return kComposite ? self.expanded_macs(inputs, outputs) : 0;
  }
  [[nodiscard]] bool rescales() const override {
    if constexpr (requires { op.rescales(); }) return op.rescales();
    return kTakesResult;
  }
  [[nodiscard]] bool is_composite() const override { return kComposite; }
  void expand([[maybe_unused]] Builder& b, [[maybe_unused]] const Values& inputs,
              [[maybe_unused]] const Element& result, [[maybe_unused]] Values& outputs) const override {
    if constexpr (kTakesResult) {
      outputs = {op.expand(b, inputs, result)};
    } else if constexpr (kComposite) {
      outputs = {op.expand(b, inputs)};
    }
  }
};

}  // namespace firn
