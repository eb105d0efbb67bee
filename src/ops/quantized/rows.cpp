// The quantized operators that combine the elements along axes.
#include <bit>

#include "ops/detail/wrapping.h"
#include "ops/quantized/evaluate.h"
#include "ops/quantized/fixed_math.h"
#include "ops/quantized/scaling.h"
#include "ops/stored.h"

namespace firn::ops {
namespace {

using Row = std::span<int32_t>;

/// Replaces each value by its difference from the greatest.
void subtract_greatest(Row row) {
  const int32_t greatest = std::ranges::max(row);
  for (int32_t& value : row) value -= greatest;
}

int32_t exponential_at(const std::vector<int32_t>& exponentials, int32_t difference) {
  return -difference < std::ssize(exponentials) ? exponentials[-difference] : 0;
}

/// In Q12. It saturates where TFLM's overflows.
uint32_t sum_exponentials(Row differences, const std::vector<int32_t>& exponentials) {
  int64_t sum = 0;
  for (const int32_t difference : differences)
    sum += rounding_shift_right(exponential_at(exponentials, difference), 12);
  return static_cast<uint32_t>(std::min<int64_t>(sum, UINT32_MAX));
}

/// TFLM aborts once the sum reaches 512. Every int8 result then rounds to zero, which is what this gives.
void softmax_int8_row(Row row, const std::vector<int32_t>& exponentials, int32_t output_bits) {
  const Multiplier m = shifted(fixed_reciprocal(sum_exponentials(row, exponentials), 12), output_bits - 31);
  for (int32_t& value : row) value = rescale(exponential_at(exponentials, value), m) - (1 << (output_bits - 1));
}

void log_softmax_row(Row row, const SoftmaxScaling& scaling, const std::vector<int32_t>& exponentials) {
  const auto sum = static_cast<int32_t>(std::min<uint32_t>(sum_exponentials(row, exponentials), INT32_MAX));
  const int32_t log_sum = fixed_log(sum);
  const int32_t cutoff =
      std::max(scaling.least - 1, rescale(wrapping_add(log_sum, INT32_MIN), log_softmax_inverse(scaling)));
  for (int32_t& value : row) {
    value = value > cutoff ? rounding_shift_right(wrapping_sub(rescale(value, scaling.multiplier), log_sum), 22) + 127
                           : -128;
  }
}

void softmax_int16_row(Row row, Multiplier m) {
  int64_t sum = 0;
  for (int32_t& value : row) {
    value = interpolate_table(exponential_table(), int64_t{rescale(value, m)} + INT16_MAX);
    sum += value;
  }
  sum = std::min<int64_t>(sum, INT32_MAX);
  const int32_t top_bit = 31 - std::countl_zero(static_cast<uint32_t>(sum));
  const int64_t normalized = ((sum << (30 - top_bit)) + (1 << 13)) >> 14;  // 1 to 2, in units of 2^-16
  const int64_t inverse = interpolate_table(reciprocal_table(), normalized - (3 << 15));
  for (int32_t& value : row) value = static_cast<int32_t>((value * inverse + (1 << (top_bit - 1))) >> top_bit);
}

/// Changes the centred rows of `input` into the stored values of `output`.
template <typename Change>
void transform_rows(const Tensor& input, Tensor& output, const Change& change) {
  std::vector<int32_t> values = centred_values(input);
  const int64_t depth = input.shape().back();
  for (int64_t start = 0; start < input.count(); start += depth) change(Row(values).subspan(start, depth));
  store_clamped(values, 0, stored_bounds(Activation::none, output.type()), output);
}

}  // namespace

void evaluate_quantized(const Softmax& op, const Tensor& input, Tensor& output) {
  const SoftmaxScaling scaling = softmax_scaling(input.type(), op.beta);
  const bool narrow = input.dtype() == DType::i8;
  const std::vector<int32_t> exponentials = narrow ? softmax_exponentials(scaling) : std::vector<int32_t>();
  transform_rows(input, output, [&](Row row) {
    subtract_greatest(row);
    if (!narrow) {
      softmax_int16_row(row, scaling.multiplier);
    } else if (op.log) {
      log_softmax_row(row, scaling, exponentials);
    } else {
      softmax_int8_row(row, exponentials, output.dtype() == DType::i16 ? 16 : 8);
    }
  });
}

void evaluate_quantized(const L2Normalize& /*op*/, const Tensor& input, Tensor& output) {
  transform_rows(input, output, [](Row row) {
    int32_t sum = 0;
    for (const int32_t value : row) sum = wrapping_add(sum, value * value);
    const Multiplier m = shifted(fixed_inverse_root(sum), 7);
    for (int32_t& value : row) value = rescale(value, m);
  });
}

void evaluate_quantized(const CumSum& op, const Tensor& input, Tensor& output) {
  const std::vector<int32_t> centred = centred_values(input);
  const Tensor terms = Tensor::from_ints({DType::i32, input.shape()}, {centred.begin(), centred.end()});
  Tensor sums(terms.type());
  op.evaluate({&terms, 1}, sums);
  // TFLM starts each sum at the stored value 0 instead of the real one, which is right only for a zero point of 0.
  std::vector<int32_t> values = stored_values(sums, input.quant().zero_point());
  const SumScaling scaling = sum_scaling(input.type(), input.type(), output.type(), false);
  for (int32_t& value : values) value = rescale(value << (scaling.shift - 1), scaling.result);
  store_centred(values, output);
}

void finish_quantized(const Reduce& op, const Type& input, std::span<const int64_t> sums, Tensor& output) {
  if (sums.empty()) return;
  const int64_t count = input.count() / output.count();
  const Multiplier m = reduce_multiplier(op.kind, input, output.type(), count);
  const int64_t offset = count * input.quant.zero_point();
  std::vector<int32_t> values(sums.size());
  std::ranges::transform(sums, values.begin(),
                         [&](int64_t sum) { return rescale(static_cast<int32_t>(sum - offset), m); });
  store_centred(values, output);
}

}  // namespace firn::ops
