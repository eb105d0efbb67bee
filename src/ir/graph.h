// The IR: an immutable graph of typed values, each defined once. A Builder makes one; a pass makes a new one.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/op.h"
#include "support/diagnostics.h"

namespace firn {

struct Node;

/// An input, a constant or a node's result. A cheap handle, valid as long as its Graph or Builder.
class Value {
 public:
  Value() = default;

  [[nodiscard]] const Type& type() const { return data_->type; }
  [[nodiscard]] DType dtype() const { return type().dtype; }
  [[nodiscard]] const Shape& shape() const { return type().shape; }
  [[nodiscard]] const Quant& quant() const { return type().quant; }
  [[nodiscard]] int64_t rank() const { return type().rank(); }
  /// The size along `axis`, which counts from the end if negative.
  [[nodiscard]] int64_t size(int64_t axis) const { return shape()[normalize_axis(axis, rank())]; }
  /// The data if this is a constant, else null.
  [[nodiscard]] const Tensor* constant() const { return data_->constant ? &*data_->constant : nullptr; }
  /// The node that computes it, else null.
  [[nodiscard]] const Node* producer() const { return data_->producer; }
  /// The operator that computes it if that is a T, else null.
  template <Operator T>
  [[nodiscard]] const T* made_by() const;
  /// Below Graph::value_count(), for tables. Builder::finish() assigns new ones.
  [[nodiscard]] size_t id() const { return data_->id; }

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

 private:
  friend class Builder;
  friend class Graph;
  struct Data {
    size_t id = 0;
    Type type;
    std::optional<Tensor> constant;
    const Node* producer = nullptr;
  };
  explicit Value(const Data* data) : data_(data) {}

  const Data* data_ = nullptr;
};

struct Node {
  Op op;
  Values inputs;
  Values outputs;
  Origin origin;

  [[nodiscard]] Value output() const { return outputs.front(); }
  [[nodiscard]] int64_t macs() const;
  /// Whether each index along this axis of the result needs only that index of the inputs, or none.
  [[nodiscard]] bool keeps_apart(int64_t axis) const;
};

template <Operator T>
const T* Value::made_by() const {
  return producer() != nullptr ? producer()->op.template as<T>() : nullptr;
}

/// A named input or output. An output may be any value: also an input, a constant, or another output's.
struct Port {
  std::string name;
  Value value;
};

/// Memory that a streaming model keeps between invocations.
struct State {
  std::string name;
  Tensor initial;
  Value current;  // what this invocation finds
  Value next;     // what it leaves for the next one
};

class Graph {
 public:
  [[nodiscard]] const std::vector<Port>& inputs() const { return body_->inputs; }
  [[nodiscard]] const std::vector<Port>& outputs() const { return body_->outputs; }
  [[nodiscard]] const std::vector<State>& states() const { return body_->states; }
  /// Each after the nodes that it reads from; all are needed.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return body_->order; }
  [[nodiscard]] size_t value_count() const { return body_->values.size(); }
  [[nodiscard]] Value value(size_t id) const { return Value(body_->values[id].get()); }

  /// The nodes that read `value`, once for each time that they do.
  [[nodiscard]] const std::vector<const Node*>& readers(Value value) const { return body_->readers[value.id()]; }
  /// Whether `value` is an output or a next state.
  [[nodiscard]] bool is_result(Value value) const { return body_->is_result[value.id()]; }
  /// The node that reads `value`, if that is its only use; else null.
  [[nodiscard]] const Node* sole_reader(Value value) const;
  [[nodiscard]] int64_t macs() const;
  /// The same for all copies of this graph, and no other's while it lives.
  [[nodiscard]] const void* identity() const { return body_.get(); }

 private:
  friend class Builder;
  struct Body {
    std::vector<std::unique_ptr<Value::Data>> values;
    std::vector<std::unique_ptr<Node>> nodes;
    std::vector<const Node*> order;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<State> states;
    std::vector<std::vector<const Node*>> readers;
    std::vector<bool> is_result;
  };
  explicit Graph(std::shared_ptr<const Body> body) : body_(std::move(body)) {}

  std::shared_ptr<const Body> body_;
};

std::vector<Type> types_of(std::span<const Value> values);
Values values_of(std::span<const Port> ports);

}  // namespace firn
