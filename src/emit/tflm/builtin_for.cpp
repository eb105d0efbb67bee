#include "emit/tflm/builtin_for.h"

#include <algorithm>
#include <cmath>

#include "ops/build.h"
#include "ops/fused_recurrent.h"

namespace firn::tflm {
namespace {

using tflite::Builtin;

template <typename Key, size_t kSize>
std::optional<Builtin> builtin_in(const std::pair<Key, Builtin> (&table)[kSize], Key key) {
  for (const auto& [known, builtin] : table) {
    if (known == key) return builtin;
  }
  return std::nullopt;
}

std::optional<Builtin> unary_builtin(ops::Unary::Kind kind) {
  using enum Builtin;
  using K = ops::Unary::Kind;
  static constexpr std::pair<K, Builtin> kTable[] = {
      {K::abs, ABS},
      {K::neg, NEG},
      {K::floor, FLOOR},
      {K::ceil, CEIL},
      {K::round, ROUND},
      {K::sqrt, SQRT},
      {K::rsqrt, RSQRT},
      {K::exp, EXP},
      {K::log, LOG},
      {K::sin, SIN},
      {K::cos, COS},
      {K::tanh, TANH},
      {K::sigmoid, LOGISTIC},
      {K::elu, ELU},
      {K::leaky_relu, LEAKY_RELU},
      {K::hard_swish, HARD_SWISH},
      {K::logical_not, LOGICAL_NOT},
  };
  return builtin_in(kTable, kind);
}

std::optional<Builtin> binary_builtin(ops::Binary::Kind kind) {
  using enum Builtin;
  using K = ops::Binary::Kind;
  static constexpr std::pair<K, Builtin> kTable[] = {
      {K::add, ADD},
      {K::sub, SUB},
      {K::mul, MUL},
      {K::div, DIV},
      {K::floor_div, FLOOR_DIV},
      {K::floor_mod, FLOOR_MOD},
      {K::max, MAXIMUM},
      {K::min, MINIMUM},
      {K::squared_difference, SQUARED_DIFFERENCE},
      {K::prelu, PRELU},
      {K::equal, EQUAL},
      {K::not_equal, NOT_EQUAL},
      {K::less, LESS},
      {K::less_equal, LESS_EQUAL},
      {K::greater, GREATER},
      {K::greater_equal, GREATER_EQUAL},
      {K::logical_and, LOGICAL_AND},
      {K::logical_or, LOGICAL_OR},
  };
  return builtin_in(kTable, kind);
}

std::optional<Builtin> reduce_builtin(ops::Reduce::Kind kind) {
  using enum Builtin;
  using K = ops::Reduce::Kind;
  static constexpr std::pair<K, Builtin> kTable[] = {
      {K::sum, SUM}, {K::mean, MEAN}, {K::max, REDUCE_MAX}, {K::min, REDUCE_MIN}};
  return builtin_in(kTable, kind);
}

std::optional<Builtin> clamp_builtin(const ops::Clamp& op, const Node& node) {
  const Type& input = node.inputs[0].type();
  if (op.low != 0 || !(input.is_float() || input.is_quantized())) return std::nullopt;
  if (std::isinf(op.high)) return Builtin::RELU;
  if (op.high == 6 && input.element() == node.output().type().element()) return Builtin::RELU6;
  return std::nullopt;
}

Builtin pad_builtin(const ops::Pad& op) {
  if (op.mode != ops::Pad::Mode::constant) return Builtin::MIRROR_PAD;
  return op.value == 0 ? Builtin::PAD : Builtin::PADV2;
}

}  // namespace

std::optional<tflite::Builtin> builtin_for(const Node& node) {
  using enum tflite::Builtin;
  const Op& op = node.op;
  if (const auto* unary = op.as<ops::Unary>()) return unary_builtin(unary->kind);
  if (const auto* binary = op.as<ops::Binary>()) return binary_builtin(binary->kind);
  if (const auto* reduce = op.as<ops::Reduce>()) return reduce_builtin(reduce->kind);
  if (const auto* clamp = op.as<ops::Clamp>()) return clamp_builtin(*clamp, node);
  if (const auto* pad = op.as<ops::Pad>()) return pad_builtin(*pad);
  if (const auto* arg = op.as<ops::ArgReduce>()) return arg->greatest ? ARG_MAX : ARG_MIN;
  if (const auto* pool = op.as<ops::Pool>()) return pool->kind == ops::Pool::Kind::max ? MAX_POOL_2D : AVERAGE_POOL_2D;
  if (const auto* softmax = op.as<ops::Softmax>()) return softmax->log ? LOG_SOFTMAX : SOFTMAX;
  if (const auto* convert = op.as<ops::Convert>()) return convert->to.dtype == DType::f32 ? DEQUANTIZE : QUANTIZE;
  if (const auto* resize = op.as<ops::Resize>()) {
    return resize->kind == ops::Resize::Kind::nearest ? RESIZE_NEAREST_NEIGHBOR : RESIZE_BILINEAR;
  }
  if (const auto* slice = op.as<ops::Slice>()) {
    return std::ranges::all_of(slice->steps, [](int64_t step) { return step == 1; }) ? SLICE : STRIDED_SLICE;
  }
  static constexpr std::pair<std::string_view, tflite::Builtin> kTable[] = {
      {ops::Broadcast::kName, BROADCAST_TO},
      {ops::Cast::kName, CAST},
      {ops::Concat::kName, CONCATENATION},
      {ops::Conv::kName, CONV_2D},
      {ops::CumSum::kName, CUMSUM},
      {ops::Dense::kName, FULLY_CONNECTED},
      {ops::DepthwiseConv::kName, DEPTHWISE_CONV_2D},
      {ops::Gather::kName, GATHER},
      {ops::IntegerLstm::kName, UNIDIRECTIONAL_SEQUENCE_LSTM},
      {ops::IntegerSvdf::kName, SVDF},
      {ops::L2Normalize::kName, L2_NORMALIZATION},
      {ops::MatMul::kName, BATCH_MATMUL},
      {ops::Reshape::kName, RESHAPE},
      {ops::Select::kName, SELECT_V2},
      {ops::Transpose::kName, TRANSPOSE},
      {ops::TransposeConv::kName, TRANSPOSE_CONV},
  };
  return builtin_in(kTable, op.name());
}

}  // namespace firn::tflm
