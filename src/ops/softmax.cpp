#include "ops/softmax.h"

#include <algorithm>
#include <cmath>

#include "ops/detail/checks.h"
#include "ops/float_math.h"
#include "ops/quantized/evaluate.h"

namespace firn::ops {
namespace {

void softmax_row(const Softmax& op, std::span<const float> row, float* result) {
  const float peak = op.beta < 0 ? std::ranges::min(row) : std::ranges::max(row);
  float sum = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    result[i] = float_math::exp((row[i] - peak) * op.beta);
    sum += result[i];
  }
  const float log_sum = float_math::log(sum);
  for (size_t i = 0; i < row.size(); ++i) result[i] = op.log ? (row[i] - peak) * op.beta - log_sum : result[i] / sum;
}

void normalize_row(std::span<const float> row, float* result) {
  float sum = 0;
  for (const float value : row) sum += value * value;
  const float norm = std::max(std::sqrt(sum), 1e-6F);
  for (const float value : row) *result++ = value / norm;
}

template <typename Row>
void for_each_float_row(const Tensor& input, Tensor& output, const Row& row) {
  const int64_t depth = input.shape().back();
  float* result = output.mutable_data<float>().data();
  for (int64_t start = 0; start < input.count(); start += depth) {
    row(input.data<float>().subspan(start, depth), result + start);
  }
}

}  // namespace

std::string Softmax::attributes() const { return fmt::format("beta={}{}", beta, log ? " log" : ""); }

Type Softmax::infer(Types inputs) const {
  const std::string_view name = log ? "log_softmax" : kName;
  expect_inputs(name, inputs, 1);
  const Type& input = inputs[0];
  expect_min_rank(name, "input", input, 1);
  expect_real(name, input, {DType::i8, log ? DType::i8 : DType::i16});
  if (!std::isfinite(beta) || (input.is_quantized() && (log ? beta != 1 : beta <= 0))) {
    throw error("bad-attribute", "{} of {} cannot have a beta of {}", name, to_string(input.dtype), beta);
  }
  if (input.is_float()) return {DType::f32, input.shape};
  if (input.dtype == DType::i16) return {DType::i16, input.shape, Quant::uniform(0x1p-15F, 0)};
  return {DType::i8, input.shape, log ? Quant::uniform(0x1p-4F, 127) : Quant::uniform(0x1p-8F, -128)};
}

void Softmax::evaluate(Tensors inputs, Tensor& output) const {
  if (inputs[0].type().is_quantized()) return evaluate_quantized(*this, inputs[0], output);
  for_each_float_row(inputs[0], output, [this](auto row, float* result) { softmax_row(*this, row, result); });
}

std::string L2Normalize::attributes() const { return ""; }

Type L2Normalize::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  expect_min_rank(kName, "input", input, 1);
  expect_real(kName, input, {DType::i8});
  return {input.dtype, input.shape, input.is_float() ? Quant{} : Quant::uniform(0x1p-7F, 0)};
}

void L2Normalize::evaluate(Tensors inputs, Tensor& output) const {
  if (inputs[0].type().is_quantized()) return evaluate_quantized(*this, inputs[0], output);
  for_each_float_row(inputs[0], output, normalize_row);
}

}  // namespace firn::ops
