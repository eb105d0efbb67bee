// Elementwise operators, changes of type, and reductions.
#include <algorithm>
#include <cmath>

#include "formats/tflite/tflm_kernels.h"
#include "import/tflite/call.h"

namespace firn::tflite {
namespace {

/// Where TFLM has no integer kernel, the IR has no integer operator either.
void use_floats_unless_tflm_runs(Call& call) {
  const BuiltinKernel* kernel = find_kernel(call.op.code);
  const DType dtype = signed_element(call.raw(0).type().element()).dtype;
  if (kernel == nullptr || !kernel->takes(tensor_type(dtype))) call.use_floats();
}

Handler unary_handler(ops::Unary::Kind kind) {
  return [kind](Call& call) {
    use_floats_unless_tflm_runs(call);
    const bool is_fixed = kind == ops::Unary::Kind::tanh || kind == ops::Unary::Kind::sigmoid;
    const ops::Unary op{kind, call.options.alpha};
    return Values{is_fixed ? call.b.add(op, {call.in(0)}) : call.add(op, {call.in(0)})};
  };
}

Handler binary_handler(ops::Binary::Kind kind) {
  return [kind](Call& call) {
    use_floats_unless_tflm_runs(call);
    const bool picks = kind == ops::Binary::Kind::max || kind == ops::Binary::Kind::min;
    const Value x = call.in(0);
    const Value y = picks ? relabel(call.b, call.in(1), x.type().element()) : call.in(1);
    return Values{call.add(ops::Binary{kind, call.activation()}, {x, y})};
  };
}

Handler clamp_handler(float low, float high) {
  return [low, high](Call& call) { return Values{call.add(ops::Clamp{low, high}, {call.in(0)})}; };
}

/// TFLM's kernel clamps without rescaling. LiteRT's, the only one for uint8, rescales.
Values import_relu6(Call& call) {
  const ops::Clamp op{0, 6};
  return {call.raw(0).dtype() == DType::u8 ? call.add(op, {call.in(0)}) : call.b.add(op, {call.in(0)})};
}

Values import_gelu(Call& call) {
  return unary_handler(call.options.approximate != 0 ? ops::Unary::Kind::gelu_tanh : ops::Unary::Kind::gelu)(call);
}

Values import_square(Call& call) {
  call.use_floats();
  return {ops::mul(call.b, call.in(0), call.in(0))};
}

Values import_add_n(Call& call) {
  call.use_floats();
  Value sum = call.in(0);
  for (size_t i = 1; i < call.count(); ++i) sum = ops::add(call.b, sum, call.in(i));
  return {sum};
}

Values import_select(Call& call) {
  Value condition = call.in(0);
  const Value x = call.in(1);
  // SELECT, unlike SELECT_V2, picks whole rows by a vector.
  if (call.op.code == Builtin::SELECT && condition.rank() == 1 && x.rank() > 1) {
    Shape shape(x.rank(), 1);
    shape[0] = condition.size(0);
    condition = ops::reshape(call.b, condition, shape);
  }
  return {ops::select(call.b, condition, x, relabel(call.b, call.in(2), x.type().element()))};
}

Values import_cast(Call& call) {
  if (call.raw(0).type().is_float() && call.declared().dtype == DType::u32)
    throw unsupported_form("a cast from float to uint32");
  const Value result = ops::cast(call.b, call.raw(0), call.declared().dtype);
  if (call.raw(0).dtype() != DType::i8 || !result.type().is_float() || result.constant() == nullptr) return {result};
  // Weights that firn has stored as int8 stay so.
  return {call.b.constant(result.constant()->viewed_as({DType::f32, result.shape(), Quant::uniform(1, 0)}))};
}

Values import_convert(Call& call) {
  if (call.op.code == Builtin::QUANTIZE && !call.declared().is_quantized()) throw malformed("the result has no scale");
  return {ops::convert(call.b, call.raw(0), call.declared().element())};
}

Values import_fake_quant(Call& call) {
  const Options& options = call.options;
  if (options.bits != 8 || options.narrow_range != 0)
    throw unsupported_form("fake quantization to other than 256 levels");
  const float scale = (options.high - options.low) / 255;
  if (!std::isfinite(scale) || scale <= 0) throw malformed("the range {} to {} is empty", options.low, options.high);
  const auto zero_point = static_cast<int32_t>(std::clamp(std::round(-options.low / scale), 0.0F, 255.0F));
  return {ops::fake_quantize(call.b, call.in(0), {DType::i8, Quant::uniform(scale, zero_point - 128)})};
}

Handler reduce_handler(ops::Reduce::Kind kind) {
  return [kind](Call& call) {
    use_floats_unless_tflm_runs(call);
    const Value x = call.in(0);
    Axes axes = call.ints(1, "list of axes");
    for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    if (axes.empty()) return Values{x.type().is_quantized() ? ops::convert(call.b, x, call.element()) : x};
    const Value result = call.add(ops::Reduce{kind, axes}, {x});
    return Values{call.options.keep_axes != 0 ? result : ops::squeeze(call.b, result, axes)};
  };
}

Values import_arg_reduce(Call& call) {
  const Value index =
      ops::arg_reduce(call.b, call.op.code == Builtin::ARG_MAX, call.in(0), call.integer(1, "axis"), false);
  return {ops::cast(call.b, index, call.declared().dtype)};
}

Values import_cumsum(Call& call) {
  use_floats_unless_tflm_runs(call);
  const int64_t axis = normalize_axis(call.integer(1, "axis"), call.raw(0).rank());
  return {call.add(ops::CumSum{axis, call.options.exclusive != 0, call.options.reverse != 0}, {call.in(0)})};
}

Values import_softmax(Call& call) {
  const bool is_log = call.op.code == Builtin::LOG_SOFTMAX;
  use_floats_unless_tflm_runs(call);
  const ops::Softmax op{is_log ? 1 : call.options.beta, is_log};
  const Value x = call.in(0);
  const bool widens = x.dtype() == DType::i8 && call.element().dtype == DType::i16;
  return {widens ? call.add(op, {x}) : call.b.add(op, {x})};
}

}  // namespace

void add_elementwise(Handlers& handlers) {
  using enum Builtin;
  using U = ops::Unary::Kind;
  using B = ops::Binary::Kind;
  using R = ops::Reduce::Kind;
  static constexpr std::pair<Builtin, U> kUnary[] = {
      {ABS, U::abs},
      {CEIL, U::ceil},
      {COS, U::cos},
      {ELU, U::elu},
      {EXP, U::exp},
      {FLOOR, U::floor},
      {HARD_SWISH, U::hard_swish},
      {LEAKY_RELU, U::leaky_relu},
      {LOG, U::log},
      {LOGICAL_NOT, U::logical_not},
      {LOGISTIC, U::sigmoid},
      {NEG, U::neg},
      {ROUND, U::round},
      {RSQRT, U::rsqrt},
      {SIGN, U::sign},
      {SIN, U::sin},
      {SQRT, U::sqrt},
      {TANH, U::tanh},
  };
  static constexpr std::pair<Builtin, B> kBinary[] = {
      {ADD, B::add},
      {ATAN2, B::atan2},
      {DIV, B::div},
      {EQUAL, B::equal},
      {FLOOR_DIV, B::floor_div},
      {FLOOR_MOD, B::floor_mod},
      {GREATER, B::greater},
      {GREATER_EQUAL, B::greater_equal},
      {LESS, B::less},
      {LESS_EQUAL, B::less_equal},
      {LOGICAL_AND, B::logical_and},
      {LOGICAL_OR, B::logical_or},
      {MAXIMUM, B::max},
      {MINIMUM, B::min},
      {MUL, B::mul},
      {NOT_EQUAL, B::not_equal},
      {POW, B::pow},
      {PRELU, B::prelu},
      {SQUARED_DIFFERENCE, B::squared_difference},
      {SUB, B::sub},
  };
  static constexpr std::pair<Builtin, R> kReductions[] = {
      {MEAN, R::mean},      {REDUCE_ALL, R::min},      {REDUCE_ANY, R::max}, {REDUCE_MAX, R::max},
      {REDUCE_MIN, R::min}, {REDUCE_PROD, R::product}, {SUM, R::sum},
  };
  for (const auto& [code, kind] : kUnary) handlers[code] = unary_handler(kind);
  for (const auto& [code, kind] : kBinary) handlers[code] = binary_handler(kind);
  for (const auto& [code, kind] : kReductions) handlers[code] = reduce_handler(kind);

  handlers[ADD_N] = import_add_n;
  handlers[ARG_MAX] = handlers[ARG_MIN] = import_arg_reduce;
  handlers[CAST] = import_cast;
  handlers[CUMSUM] = import_cumsum;
  handlers[DEQUANTIZE] = handlers[QUANTIZE] = import_convert;
  handlers[FAKE_QUANT] = import_fake_quant;
  handlers[GELU] = import_gelu;
  handlers[RELU] = clamp_handler(0, INFINITY);
  handlers[RELU6] = import_relu6;
  handlers[RELU_0_TO_1] = clamp_handler(0, 1);
  handlers[RELU_N1_TO_1] = clamp_handler(-1, 1);
  handlers[SELECT] = handlers[SELECT_V2] = import_select;
  handlers[SOFTMAX] = handlers[LOG_SOFTMAX] = import_softmax;
  handlers[SQUARE] = import_square;
}

}  // namespace firn::tflite
