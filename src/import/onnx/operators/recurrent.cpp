#include "ops/recurrent.h"

#include <algorithm>

#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

/// The inputs and attributes that RNN, GRU and LSTM share, one direction at a time.
class RecurrentNode {
 public:
  /// `gate_order` lists ONNX's gates in the IR's order; `defaults` are one direction's activation functions.
  RecurrentNode(Site& n, Ints gate_order, const std::vector<std::string>& defaults)
      : n_(n),
        gate_order_(std::move(gate_order)),
        direction_(n.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        input_(steps_first(n.ranked(0, 3, 3))),
        units_(n.ranked(2, 3, 3).size(2)) {
    check_shapes();
    make_functions(defaults);
    make_mask();
  }

  [[nodiscard]] int64_t directions() const { return directions_; }
  [[nodiscard]] int64_t units() const { return units_; }

  [[nodiscard]] const ops::GateFunction& function(int64_t direction, size_t index) const {
    return functions_[direction * (functions_.size() / directions_) + index];
  }

  /// The first state that input `index` gives, if any.
  [[nodiscard]] Value initial(size_t index, int64_t direction) const {
    if (!n_.has(index)) return {};
    const Value state = steps_first(n_.ranked(index, 3, 3));
    expect_shape(state, {directions_, input_.size(1), units_}, "an initial state");
    return ops::take(n_.b, state, 0, direction);
  }

  [[nodiscard]] Value reordered(Value gates, const Ints& order) const {
    Values parts;
    for (const int64_t gate : order) parts.push_back(ops::slice(n_.b, gates, 0, gate * units_, (gate + 1) * units_));
    return ops::concat(n_.b, parts, 0);
  }

  [[nodiscard]] ops::Recurrent layer(int64_t direction) const {
    ops::Recurrent layer{.input = input_,
                         .input_weights = reordered(ops::take(n_.b, n_[1], 0, direction), gate_order_),
                         .recurrent_weights = reordered(ops::take(n_.b, n_[2], 0, direction), gate_order_),
                         .initial_hidden = initial(5, direction),
                         .mask = mask_,
                         .reverse = direction_ == "reverse" || direction == 1};
    if (n_.has(3)) {
      const Value biases = ops::reshape(n_.b, ops::take(n_.b, n_[3], 0, direction), {2, -1});
      layer.input_bias = reordered(ops::take(n_.b, biases, 0, 0), gate_order_);
      layer.recurrent_bias = reordered(ops::take(n_.b, biases, 0, 1), gate_order_);
    }
    return layer;
  }

  [[nodiscard]] Items results(const std::vector<ops::RecurrentResults>& by_direction) const {
    Values sequences;
    Values hidden;
    Values cells;
    for (const ops::RecurrentResults& result : by_direction) {
      const Value all = result.sequence;
      sequences.push_back(
          mask_ ? ops::select(n_.b, ops::unsqueeze(n_.b, mask_, {2}), all, ops::scalar_like(n_.b, all, 0)) : all);
      hidden.push_back(unless_empty(result.hidden));
      if (result.cell) cells.push_back(unless_empty(result.cell));
    }
    const Value sequence = ops::stack(n_.b, sequences, 1);
    Values outputs{n_.flag("layout") ? ops::move_axis(n_.b, sequence, 2, 0) : sequence,
                   steps_first(ops::stack(n_.b, hidden, 0))};
    if (!cells.empty()) outputs.push_back(steps_first(ops::stack(n_.b, cells, 0)));
    return items_of(outputs);
  }

  static void expect_shape(Value value, const Shape& shape, std::string_view what) {
    if (value && value.shape() != shape) {
      throw invalid("{} has shape {}, but the layer needs {}", what, to_string(value.shape()), to_string(shape));
    }
  }

 private:
  /// With layout 1 the batch comes first, in the states too.
  [[nodiscard]] Value steps_first(Value x) const { return n_.flag("layout") ? ops::transpose(n_.b, x, {1, 0, 2}) : x; }

  /// As in ONNX Runtime, a sequence of length 0 ends in zeros, not in its first state.
  [[nodiscard]] Value unless_empty(Value state) const {
    if (!mask_ || (!n_.has(5) && !n_.has(6))) return state;
    const Value has_steps = ops::unsqueeze(n_.b, ops::take(n_.b, mask_, 0, 0), {1});
    return ops::select(n_.b, has_steps, state, ops::scalar_like(n_.b, state, 0));
  }

  void check_shapes() const {
    const int64_t rows = std::ssize(gate_order_) * units_;
    if (units_ == 0 || n_.integer("hidden_size", units_) != units_) {
      throw invalid("hidden_size is {}, but the weights are for {} units", n_.integer("hidden_size"), units_);
    }
    expect_shape(n_[1], {directions_, rows, input_.size(2)}, "W");
    expect_shape(n_[2], {directions_, rows, units_}, "R");
    expect_shape(n_[3], {directions_, 2 * rows}, "B");
    expect_shape(n_[4], {input_.size(1)}, "sequence_lens");
    for (size_t i = 1; i <= 3; ++i) {
      if (n_.has(i)) ops::require_constant(n_[i], "a recurrent layer's weights");
    }
  }

  /// The lists of alphas and betas have an entry only for the functions that take one.
  void make_functions(const std::vector<std::string>& defaults) {
    std::vector<std::string> names = n_.texts("activations");
    const size_t count = defaults.size() * directions_;
    if (names.empty()) {
      for (size_t i = 0; i < count; ++i) names.push_back(defaults[i % defaults.size()]);
    }
    if (names.size() < count) throw invalid("the layer needs {} activations, but has {}", count, names.size());
    std::vector<float> alphas = n_.reals("activation_alpha");
    std::vector<float> betas = n_.reals("activation_beta");
    const auto next = [](std::vector<float>& values, bool is_taken) -> std::optional<float> {
      if (!is_taken || values.empty()) return std::nullopt;
      const float first = values.front();
      values.erase(values.begin());
      return first;
    };
    for (size_t i = 0; i < count; ++i) {
      const std::string& name = names[i];
      const bool takes_both = name == "Affine" || name == "ScaledTanh" || name == "HardSigmoid";
      const auto alpha = next(alphas, takes_both || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu");
      const auto beta = next(betas, takes_both);
      // As in ONNX Runtime, `clip` bounds the gates' sums, but not an LSTM's cell state.
      const float clip = i % defaults.size() < 2 ? n_.real("clip", 0) : 0;
      functions_.emplace_back([name, alpha, beta, clip](Builder& b, Value x) {
        return activate(b, name, clip > 0 ? ops::clamp(b, x, -clip, clip) : x, alpha, beta);
      });
    }
  }

  void make_mask() {
    if (!n_.has(4)) return;
    const Value steps = ops::positions_along(n_.b, {input_.size(0), 1}, 0, n_[4].dtype());
    const Value mask = ops::binary(n_.b, ops::Binary::Kind::less, steps, n_[4]);
    if (mask.constant() == nullptr || std::ranges::count(mask.constant()->to_ints(), 0) > 0) mask_ = mask;
  }

  Site& n_;
  Ints gate_order_;
  std::string_view direction_;
  int64_t directions_;
  Value input_;
  int64_t units_;
  Value mask_;
  std::vector<ops::GateFunction> functions_;
};

Items import_rnn(Site& n) {
  const RecurrentNode node(n, {0}, {"Tanh"});
  std::vector<ops::RecurrentResults> results;
  for (int64_t direction = 0; direction < node.directions(); ++direction) {
    ops::Recurrent layer = node.layer(direction);
    layer.candidate = node.function(direction, 0);
    results.push_back(ops::simple_rnn(n.b, layer));
  }
  return node.results(results);
}

ops::Recurrent gated_layer(const RecurrentNode& node, int64_t direction) {
  ops::Recurrent layer = node.layer(direction);
  layer.gate = node.function(direction, 0);
  layer.candidate = node.function(direction, 1);
  return layer;
}

Items import_gru(Site& n) {
  const RecurrentNode node(n, {0, 1, 2}, {"Sigmoid", "Tanh"});
  std::vector<ops::RecurrentResults> results;
  for (int64_t direction = 0; direction < node.directions(); ++direction) {
    results.push_back(ops::gru(n.b, gated_layer(node, direction), n.flag("linear_before_reset")));
  }
  return node.results(results);
}

Items import_lstm(Site& n) {
  if (n.flag("input_forget"))
    throw unsupported("coupled input and forget gates", "export the layer without input_forget");
  // ONNX's gates are input, output, forget, candidate.
  const RecurrentNode node(n, {0, 2, 3, 1}, {"Sigmoid", "Tanh", "Tanh"});
  RecurrentNode::expect_shape(n[7], {node.directions(), 3 * node.units()}, "P");
  std::vector<ops::RecurrentResults> results;
  for (int64_t direction = 0; direction < node.directions(); ++direction) {
    ops::LstmOptions options{.initial_cell = node.initial(6, direction), .output = node.function(direction, 2)};
    if (n.has(7)) options.peepholes = node.reordered(ops::take(n.b, n[7], 0, direction), {0, 2, 1});
    results.push_back(ops::lstm(n.b, gated_layer(node, direction), options));
  }
  return node.results(results);
}

#define FIRN_RECURRENT_INPUTS "X:F W:F R:F B:F? sequence_lens:I? initial_h:F?"
#define FIRN_RECURRENT_ATTRIBUTES                                                                                   \
  "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string hidden_size:int " \
  "layout:int@14- output_sequence:int~@-6"

constexpr OperatorRow kRecurrentRows[] = {
    {"GRU", 1, FIRN_RECURRENT_INPUTS, FIRN_RECURRENT_ATTRIBUTES " linear_before_reset:int@3-", import_gru,
     "constant weights", 2},
    {"LSTM", 1, FIRN_RECURRENT_INPUTS " initial_c:F? P:F?", FIRN_RECURRENT_ATTRIBUTES " input_forget:int", import_lstm,
     "constant weights; not input_forget", 3},
    {"RNN", 1, FIRN_RECURRENT_INPUTS, FIRN_RECURRENT_ATTRIBUTES, import_rnn, "constant weights", 2},
};

#undef FIRN_RECURRENT_INPUTS
#undef FIRN_RECURRENT_ATTRIBUTES

}  // namespace

OperatorRows recurrent_operators() { return kRecurrentRows; }

}  // namespace firn::onnx_import
