#include "ops/matrix.h"

#include "ops/detail/checks.h"
#include "ops/detail/layer.h"
#include "ops/detail/product.h"
#include "ops/quantized/scaling.h"
#include "ops/stored.h"
#include "ops/strides.h"

namespace firn::ops {
namespace {

Shape batch_axes(const Shape& shape) { return {shape.begin(), shape.end() - 2}; }

Tensor transposed_matrices(const Tensor& tensor) {
  Shape shape = tensor.shape();
  Shape strides = strides_of(shape);
  std::iter_swap(shape.end() - 1, shape.end() - 2);
  std::iter_swap(strides.end() - 1, strides.end() - 2);
  Tensor result(result_like(tensor.type(), shape));
  copy_block(shape, tensor, {0, strides}, result, {0, strides_of(shape)});
  return result;
}

/// `right` is [..., N, K].
template <typename Factor, typename Sum>
void multiply_batches(const Shape& left, const Shape& right, const Shape& result, const Factor* a, const Factor* b,
                      Sum* sums) {
  const ProductSize size{left[left.size() - 2], result.back(), left.back(), result.back()};
  const Shape batches = batch_axes(result);
  const LoopNest nest = merge_axes(
      batches, {broadcast_strides(batch_axes(left), batches), broadcast_strides(batch_axes(right), batches)});
  for_each_row(nest, [&](std::span<const int64_t> offsets) {
    for (int64_t i = 0; i < nest.sizes.back(); ++i, sums += size.rows * size.columns) {
      add_product(size, a + (offsets[0] + i * nest.strides[0].back()) * size.rows * size.depth,
                  b + (offsets[1] + i * nest.strides[1].back()) * size.columns * size.depth, sums);
    }
  });
}

}  // namespace

std::string Dense::attributes() const {
  return activation == Activation::none ? "" : std::string(to_string(activation));
}

Type Dense::infer(Types inputs) const {
  expect_inputs(kName, inputs, 3);
  expect_min_rank(kName, "input", inputs[0], 1);
  expect_rank(kName, "weights", inputs[1], 2);
  expect_layer(kName, inputs, 0);
  Shape shape = inputs[0].shape;
  if (shape.back() != inputs[1].shape[1]) {
    throw error("bad-shape", "dense has weights for {} features, but its input is {}", inputs[1].shape[1],
                to_string(shape))
        .help("check the shape of the model's input");
  }
  shape.back() = inputs[1].shape[0];
  return result_like(inputs[0], std::move(shape));
}

void Dense::evaluate(Tensors inputs, Tensor& output) const {
  const int64_t units = inputs[1].shape()[0];
  const ProductSize size{output.count() / units, units, inputs[1].shape()[1], units};
  const auto multipliers = [&] { return dense_multipliers(inputs[0].type(), inputs[1].type(), output.type()); };
  evaluate_layer(inputs, activation, multipliers, output,
                 [&](const auto* input, const auto* weights, auto* sums) { add_product(size, input, weights, sums); });
}

int64_t Dense::macs(Types inputs, Types outputs) const { return outputs[0].count() * inputs[1].shape[1]; }

std::string MatMul::attributes() const { return transpose_b ? "transpose_b" : ""; }

Type MatMul::infer(Types inputs) const {
  expect_inputs(kName, inputs, 2);
  const Type& a = inputs[0];
  const Type& b = inputs[1];
  for (const Type& input : inputs) {
    expect_min_rank(kName, "operands", input, 2);
    if (!is_plain_integer(input)) expect_real(kName, input, {DType::i8, DType::i16});
  }
  if (a.dtype != b.dtype || a.is_quantized() != b.is_quantized()) expect_same_element(kName, a, b);
  const int64_t depth = b.shape[b.rank() - (transpose_b ? 1 : 2)];
  if (a.shape.back() != depth) {
    throw error("bad-shape", "matmul cannot multiply {} by {}{}: {} columns meet {} rows", to_string(a.shape),
                to_string(b.shape), transpose_b ? " transposed" : "", a.shape.back(), depth)
        .help("check the shape of the model's input");
  }
  Shape shape = broadcast_shapes(batch_axes(a.shape), batch_axes(b.shape));
  shape.push_back(a.shape[a.rank() - 2]);
  shape.push_back(b.shape[b.rank() - (transpose_b ? 2 : 1)]);
  return result_like(a, std::move(shape));
}

void MatMul::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& a = inputs[0];
  const Tensor b = transpose_b ? inputs[1] : transposed_matrices(inputs[1]);
  const auto multiply = [&](const auto* left, const auto* right, auto* sums) {
    multiply_batches(a.shape(), b.shape(), output.shape(), left, right, sums);
  };
  if (a.type().is_float()) {
    multiply(a.data<float>().data(), b.data<float>().data(), output.mutable_data<float>().data());
    return;
  }
  std::vector<uint64_t> sums(output.count());
  if (!a.type().is_quantized()) {
    multiply(a.to_ints().data(), b.to_ints().data(), sums.data());
    output = Tensor::from_ints(output.type(), {sums.begin(), sums.end()});
    return;
  }
  multiply(centred_values(a).data(), centred_values(b).data(), sums.data());
  const Tensor no_bias(Type{a.dtype() == DType::i16 ? DType::i64 : DType::i32, {1}});
  finish_layer(sums, no_bias, {matmul_multiplier(a.type(), b.type(), output.type())}, Activation::none, output);
}

int64_t MatMul::macs(Types inputs, Types outputs) const { return outputs[0].count() * inputs[0].shape.back(); }

}  // namespace firn::ops
