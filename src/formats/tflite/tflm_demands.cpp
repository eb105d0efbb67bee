// What each Demand of a TFLM kernel means.
#include "formats/tflite/tflm_demands.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace firn::tflite {
namespace {

constexpr std::string_view kBadGrid = "tflm-quantization";
constexpr std::string_view kBadOptions = "tflm-options";
constexpr std::string_view kBadOperands = "tflm-operands";

float scale_of(const TensorInfo& tensor) { return tensor.quant.empty() ? 0 : tensor.quant.scale(); }
int32_t zero_point_of(const TensorInfo& tensor) { return tensor.quant.empty() ? 0 : tensor.quant.zero_point(); }

bool is_narrow_integer(const TensorInfo& tensor) {
  using enum TensorType;
  return tensor.type == int4 || tensor.type == int8 || tensor.type == uint8 || tensor.type == int16;
}

class DemandChecker : KernelUse {
 public:
  DemandChecker(const KernelUse& use, const BuiltinKernel& kernel)
      : KernelUse(use), options_(op.options), data_(input(kernel.data_input())) {
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      // Shapes, indices and biases mean no real numbers of the data's kind.
      const OperandRule& rule = kernel.inputs[std::min(i, kernel.inputs.size() - 1)];
      const bool is_index =
          rule.types.on_others != 0 && !rule.has(OperandRule::kIsData) && !rule.has(OperandRule::kRepeated);
      if (op.has_input(i) && !is_index) reals_.push_back(&input(i));
    }
    for (const int32_t index : op.outputs) reals_.push_back(&graph.tensors[index]);
  }

  void check(Demand demand) const {
    const bool is_int8 = data_.type == TensorType::int8;
    const bool is_plain = options_.activation == kNoActivation;
    switch (demand) {
      case Demand::none:
        return;
      case Demand::scales:
        return need(has_scales(), kBadGrid, "needs a scale on each integer operand");
      case Demand::symmetric_int16:
        return need(each([](const TensorInfo& t) { return t.type != TensorType::int16 || zero_point_of(t) == 0; }),
                    kBadGrid, "needs zero points of 0 on int16");
      case Demand::unscaled_int32:
        return need(each([](const TensorInfo& t) { return t.type != TensorType::int32 || t.quant.empty(); }), kBadGrid,
                    "takes int32 only without a scale");
      case Demand::one_scale:
        return need(each([](const TensorInfo& t) { return !t.quant.per_axis(); }), kBadGrid,
                    "takes one scale for the whole tensor");
      case Demand::one_grid:
        return check_one_grid(1e-3F * scale_of(data_));
      case Demand::exactly_one_grid:
        return check_one_grid(is_int8 ? 0 : 1e-3F * scale_of(data_));
      case Demand::nearly_one_grid:
        return check_one_grid(1e-6F);
      case Demand::fixed_result:
        return check_fixed_result();
      case Demand::small_scales:
        return need(!is_int8 || std::max(scale_of(data_), scale_of(input(1))) < 1, kBadGrid,
                    "aborts on an int8 scale of 1 or more");
      case Demand::scaled_down:
        return need(scales_down(), kBadGrid, "aborts where the result's scale is so much finer than an operand's");
      case Demand::six_in_range:
        return need(
            !is_narrow_integer(data_) ||
                std::round(6 / scale_of(data_)) + static_cast<float>(zero_point_of(data_)) <= (is_int8 ? 127 : 32767),
            kBadGrid, "needs an input whose range reaches 6");
      case Demand::zero_is_zero:
        return need(!is_int8 || zero_point_of(data_) == 0 ||
                        (model.is_constant(input(2)) && std::ranges::all_of(values(2), std::logical_not())),
                    kBadGrid, "does not pad int8 with its zero point");
      case Demand::symmetric_weights:
        return check_weights();
      case Demand::dense_layout:
        return check_dense();
      case Demand::depth_multiplier:
        need(op.inputs.size() < 3 || op.has_input(2), kBadOperands, "fails on a bias that is listed but left out");
        return need(options_.depth_multiplier * data_.shape[3] == output().shape[3], kBadOptions,
                    "needs the true depth multiplier");
      case Demand::plain_lstm:
        return check_lstm();
      case Demand::svdf_scales:
        return check_svdf();
      case Demand::no_activation:
        return need(is_plain, kBadOptions, "takes no fused activation");
      case Demand::no_int32_activation:
        return need(is_plain || data_.type != TensorType::int32, kBadOptions, "ignores a fused activation on int32");
      case Demand::ten_inputs:
        return need(op.inputs.size() <= kMaxConcatInputs, kBadOperands, "joins at most ten tensors");
      case Demand::equal_shapes:
        return need(std::ranges::all_of(op.inputs,
                                        [&](int32_t i) {
                                          return graph.tensors[i].shape == data_.shape &&
                                                 (!is_int8 || graph.tensors[i].quant == data_.quant);
                                        }),
                    kBadOperands, "needs inputs of one shape, scale and zero point");
      case Demand::counted_parts:
        return need(std::cmp_equal(options_.parts, std::max(op.inputs.size(), op.outputs.size())), kBadOptions,
                    "needs the true number of parts");
      case Demand::plain_bounds:
        need(options_.ellipsis_mask == 0 && options_.new_axis_mask == 0 && options_.end_is_offset == 0, kBadOptions,
             "ignores ellipses, new axes and relative ends");
        return need(std::cmp_greater_equal(values(1).size(), data_.rank()), kBadOperands, "needs bounds for each axis");
      case Demand::declared_size:
        need(input(1).type == input(2).type, "tflm-type", "needs its start and its size in one type");
        return need(model.is_constant(input(2)) || output().open_shape.empty(), kBadOperands,
                    "cannot give a result whose size changes");
      case Demand::four_axes:
        return need(data_.type != TensorType::float32 ||
                        (op.code == Builtin::MEAN ? values(1).size() : output().shape.size()) <= kMaxMeanAxes,
                    "tflm-rank", "works along at most four axes of floats");
      case Demand::adjacent_axes:
        return need(has_adjacent_axes(), kBadOperands, "reverses several axes only if they are neighbours");
      case Demand::axes_from_zero:
        return need(std::ranges::none_of(values(1), [](int32_t axis) { return axis < 0; }), kBadOperands,
                    "takes no negative axis");
      case Demand::five_coordinates:
        return need(input(1).shape.back() <= 5, kBadOperands, "takes indices of at most five coordinates");
      case Demand::one_alignment:
        return need(options_.align_corners == 0 || options_.half_pixel == 0, kBadOptions,
                    "refuses aligned corners together with half-pixel centres");
      case Demand::matching_subgraphs:
        return need(matches_subgraphs(), kBadOperands,
                    "needs operands of the types and sizes that its subgraphs declare");
    }
  }

 private:
  template <typename Test>
  [[nodiscard]] bool each(const Test& test) const {
    return std::ranges::all_of(reals_, [&](const TensorInfo* tensor) { return test(*tensor); });
  }

  /// Those of an int32 input; none unless it is constant.
  [[nodiscard]] std::vector<int32_t> values(size_t i) const {
    const std::string_view bytes = model.data(input(i));
    std::vector<int32_t> numbers(bytes.size() / sizeof(int32_t));
    if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(int32_t));
    return numbers;
  }

  [[nodiscard]] bool has_scales() const {
    const bool converts = op.code == Builtin::QUANTIZE;
    if (op.code == Builtin::ABS && data_.type == TensorType::int16 && data_.quant.empty()) return true;
    return each([&](const TensorInfo& t) {
      return scale_of(t) > 0 || t.quant.per_axis() ||
             !(is_narrow_integer(t) || (converts && t.type == TensorType::int32));
    });
  }

  void check_one_grid(float tolerance) const {
    need(!is_narrow_integer(data_) || each([&](const TensorInfo& t) {
      return t.type != data_.type ||
             (std::abs(scale_of(t) - scale_of(data_)) <= tolerance && zero_point_of(t) == zero_point_of(data_));
    }),
         kBadGrid, "does not rescale, but its operands have different scales or zero points");
  }

  void check_fixed_result() const {
    using enum Builtin;
    if (data_.type == TensorType::float32) return;
    Quant grid =
        op.code == TANH || op.code == L2_NORMALIZATION ? Quant::uniform(0x1p-7F, 0) : Quant::uniform(0x1p-8F, -128);
    if (op.code == LOG_SOFTMAX) grid = Quant::uniform(0x1p-4F, 127);
    if (output().type == TensorType::int16) {
      grid = data_.type == TensorType::int8 ? Quant::uniform(0x1p-16F, -32768) : Quant::uniform(0x1p-15F, 0);
    }
    const bool is_exact = output().type == TensorType::int8 && (op.code == SOFTMAX || op.code == LOG_SOFTMAX);
    if (std::abs(scale_of(output()) / grid.scale() - 1) > (is_exact ? 0 : 1e-3F) ||
        zero_point_of(output()) != grid.zero_point()) {
      throw error(kBadGrid, "TFLM's {} gives scale {} and zero point {}, but the file declares others", op.kind(),
                  grid.scale(), grid.zero_point());
    }
    if (op.code != SOFTMAX) return;
    need(data_.type != TensorType::int16 || zero_point_of(data_) == 0, kBadGrid, "needs zero points of 0 on int16");
    need(data_.type != TensorType::int8 || options_.beta * scale_of(data_) > 0x1p-26F, kBadGrid,
         "aborts on so small a scale or beta");
  }

  /// The kernel shifts its operands left, and can only scale their sum down again.
  [[nodiscard]] bool scales_down() const {
    if (!is_narrow_integer(data_)) return true;
    const float headroom = op.code == Builtin::HARD_SWISH    ? 0x1p7F
                           : data_.type == TensorType::int16 ? 0x1p14F
                                                             : 0x1p19F;
    return each([&](const TensorInfo& t) { return scale_of(t) < headroom * scale_of(output()); });
  }

  void check_weights() const {
    const TensorInfo& weights = input(1);
    const Quant& quant = weights.quant;
    if (weights.type == TensorType::float32 || (op.code == Builtin::EMBEDDING_LOOKUP && output().type == weights.type))
      return;
    need(std::ranges::all_of(quant.zero_points, std::logical_not()), kBadGrid, "needs weights whose zero point is 0");
    const int64_t axis = op.code == Builtin::DEPTHWISE_CONV_2D ? 3 : 0;
    need(!quant.per_axis() || (quant.axis == axis && weights.shape[axis] == std::ssize(quant.scales)), kBadGrid,
         "needs one scale, or one for each output channel");
    need(data_.type != TensorType::int16 || (zero_point_of(data_) == 0 && zero_point_of(output()) == 0), kBadGrid,
         "needs zero points of 0 on int16");
  }

  void check_dense() const {
    need(options_.shuffled_weights == 0, kBadOptions, "refuses shuffled weights");
    const TensorInfo& weights = input(1);
    if (weights.quant.per_axis())
      return need(weights.type != TensorType::int4, kBadGrid, "takes int4 weights with one scale only");
    if (data_.type == TensorType::float32 || !op.has_input(2)) return;
    const double product = double{scale_of(data_)} * scale_of(weights);
    need(std::abs(product - scale_of(input(2))) <= 0.02 * scale_of(output()), kBadGrid,
         "needs a bias whose scale is the input's times the weights'");
  }

  void check_lstm() const {
    using enum TensorType;
    const bool is_float = data_.type == float32;
    const TensorType bias = is_float ? float32 : data_.type == int8 ? int32 : int64;
    for (size_t i = 1; i < 24; ++i) {
      const bool is_weights = i < 9;
      const bool is_state = i == 18 || i == 19;
      const bool is_needed = is_weights || is_state || (i >= 12 && i < 16);
      need(op.inputs.size() == 24 && op.has_input(i) == is_needed, kBadOperands,
           "needs all four gates, and has no peepholes, projection or normalization");
      if (!is_needed) continue;
      const TensorInfo& tensor = input(i);
      if (is_weights && is_float && tensor.type != float32) {
        throw error("hybrid-quantization", "TFLM cannot run {} weights with float32 activations",
                    to_string(tensor.type));
      }
      const TensorType wanted = is_float || i == 18 ? data_.type : is_weights ? int8 : is_state ? int16 : bias;
      need(tensor.type == wanted, "tflm-type",
           "needs int8 weights, an int16 cell and wide biases, or floats throughout");
      need(tensor.is_variable || !is_state, kBadOperands, "needs its states as variable tensors");
      need(is_state || tensor.rank() == (is_weights ? 2 : 1), "tflm-rank",
           "needs matrices of weights and vectors of biases");
      need(!is_weights || zero_point_of(tensor) == 0, kBadGrid, "needs weights whose zero point is 0");
    }
    need(options_.activation == kTanh, kBadOptions, "has no activation but tanh");
  }

  void check_svdf() const {
    if (data_.type == TensorType::float32) return;
    need(input(2).type == input(4).type, "tflm-type", "needs its time weights and its memory in one type");
    need(std::abs(scale_of(input(3)) - scale_of(input(2)) * scale_of(input(4))) < 1e-5F, kBadGrid,
         "needs a bias whose scale is the memory's times the time weights'");
  }

  [[nodiscard]] bool has_adjacent_axes() const {
    std::vector<int32_t> axes = values(1);
    for (int32_t& axis : axes) axis += axis < 0 ? static_cast<int32_t>(data_.rank()) : 0;
    std::ranges::sort(axes);
    return std::ranges::adjacent_find(axes, [](int64_t first, int64_t second) { return second != first + 1; }) ==
           axes.end();
  }

  [[nodiscard]] bool matches_subgraphs() const {
    const auto match = [&](std::span<const int32_t> outer, const Subgraph& callee, std::span<const int32_t> inner) {
      return std::ranges::equal(outer, inner, [&](int32_t a, int32_t b) {
        return a != kNoTensor && graph.tensors[a].type == callee.tensors[b].type &&
               element_count(graph.tensors[a].shape) == element_count(callee.tensors[b].shape);
      });
    };
    const bool is_loop = op.code == Builtin::WHILE;
    const std::span<const int32_t> arguments = std::span(op.inputs).subspan(is_loop ? 0 : 1);
    const Subgraph& first = model.subgraphs[options_.subgraph];
    const Subgraph& second = model.subgraphs[options_.second_subgraph];
    return match(arguments, first, first.inputs) && match(arguments, second, second.inputs) &&
           match(op.outputs, second, second.outputs) &&
           match(op.outputs, first, is_loop ? first.inputs : first.outputs);
  }

  const Options& options_;
  const TensorInfo& data_;
  std::vector<const TensorInfo*> reals_;  // the operands and results that hold real numbers
};

}  // namespace

void check_demands(const KernelUse& use, const BuiltinKernel& kernel) {
  const bool is_recurrent = use.op.code == Builtin::UNIDIRECTIONAL_SEQUENCE_LSTM || use.op.code == Builtin::SVDF;
  use.need(use.op.options.activation <= kRelu6 || is_recurrent, kBadOptions, "does not apply this fused activation");
  if (!use.op.has_input(kernel.data_input())) return;
  const DemandChecker checker(use, kernel);
  for (const Demand demand : kernel.demands) checker.check(demand);
}

}  // namespace firn::tflite
