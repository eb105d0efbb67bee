#include "quantize/search/columns.h"

#include <algorithm>
#include <map>

#include "ops/build.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

/// Follows a result back to the layers that make it, and moves the numbers of their channels as the data moves.
class ColumnFinder {
 public:
  Columns find(Value result) {
    const Tensor numbers = number(result, false);
    constexpr int64_t kLongestRow = 32;
    const bool has_joined_rows =
        parts_ > 1 && result.rank() > 0 && result.rank() <= 3 && result.size(-1) <= kLongestRow;
    return apart_by_place(numbers.to_ints(), has_joined_rows ? result.size(-1) : 1);
  }

 private:
  /// One channel can fill several places of a row, as with a box's width and height, which need not be alike. This
  /// also drops the channels that the result does not hold.
  [[nodiscard]] Columns apart_by_place(const std::vector<int64_t>& channels, int64_t row_length) const {
    Columns columns;
    std::map<std::pair<int64_t, int64_t>, int64_t> numbers;
    for (int64_t i = 0; i < std::ssize(channels); ++i) {
      const auto [entry, is_new] = numbers.try_emplace({channels[i], i % row_length}, std::ssize(columns.all));
      if (is_new) columns.all.push_back(columns_[channels[i]]);
      columns.of_element.push_back(entry->second);
    }
    return columns;
  }

  static bool rearranges(const Node& node) {
    const auto is_constant = [](Value input) { return input.constant() != nullptr; };
    const bool is_concat = node.op.as<ops::Concat>() != nullptr;
    return node.output().type().is_float() &&
           (is_concat || (only_moves(node) && std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant))) &&
           node.op.as<ops::Pad>() == nullptr;
  }

  /// The operand of an elementwise node that has the result's shape; a computed one rather than an input.
  static Value main_operand(const Node& node) {
    Value found;
    for (const Value input : node.inputs) {
      const bool fits = is_float_activation(input) && input.shape() == node.output().shape();
      if (fits && (!found || found.producer() == nullptr)) found = input;
    }
    return found;
  }

  /// `is_scaled` if arithmetic with constants follows.
  Tensor number(Value value, bool is_scaled) {
    constexpr int kMostVisits = 512;
    const Node* node = ++visits_ < kMostVisits ? value.producer() : nullptr;
    if (node != nullptr && rearranges(*node)) {
      std::vector<Tensor> inputs;
      for (const Value input : node->inputs) {
        inputs.push_back(input.type().is_float() ? number(input, is_scaled) : *input.constant());
      }
      std::vector<Tensor> outputs{Tensor(value.type())};
      node->op.evaluate(inputs, outputs);
      return outputs[0];
    }
    const size_t first = columns_.size();
    const Value operand = node != nullptr && is_elementwise(*node) ? main_operand(*node) : Value();
    const auto has_constant = [&] { return !std::ranges::all_of(node->inputs, is_float_activation); };
    Tensor numbers = operand ? number(operand, is_scaled || has_constant()) : new_part(value);
    const auto* unary = value.made_by<ops::Unary>();
    const auto* softmax = value.made_by<ops::Softmax>();
    const bool is_bounded =
        (unary != nullptr && unary->kind == ops::Unary::Kind::sigmoid) || (softmax != nullptr && !softmax->log);
    for (size_t c = first; c < columns_.size() && is_bounded && !is_scaled; ++c) columns_[c].is_probability = true;
    return numbers;
  }

  Tensor new_part(Value value) {
    const int64_t channels = value.rank() == 0 ? 1 : value.size(-1);
    std::vector<float> numbers(value.type().count());
    for (int64_t i = 0; i < std::ssize(numbers); ++i)
      numbers[i] = static_cast<float>(std::ssize(columns_) + i % channels);
    columns_.insert(columns_.end(), channels, {parts_++});
    return Tensor::from_floats(value.shape(), numbers);
  }

  std::vector<Column> columns_;
  int parts_ = 0;
  int visits_ = 0;
};

}  // namespace

Columns find_columns(Value result) { return ColumnFinder().find(result); }

}  // namespace firn::quantize
