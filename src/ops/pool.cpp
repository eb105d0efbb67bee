#include "ops/pool.h"

#include <algorithm>

#include "ops/detail/activate.h"
#include "ops/detail/checks.h"
#include "ops/stored.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::ops {
namespace {

int64_t pooled_size(const WindowAxis& axis, int64_t input_size) {
  const int64_t size = axis.output_size(input_size);
  if (axis.dilation != 1) throw error("bad-attribute", "pool cannot have a dilation of {}", axis.dilation);
  if (input_size == 0 || axis.pad_before >= axis.size || axis.input_index(size - 1) >= input_size) {
    throw error("bad-attribute", "pool has a window that lies wholly in the padding")
        .help("use padding that is smaller than the window");
  }
  return size;
}

/// The cells [first, last) that the window of output `index` covers.
std::pair<int64_t, int64_t> covered_cells(const WindowAxis& axis, int64_t index, int64_t input_size) {
  const int64_t start = axis.input_index(index);
  return {std::max<int64_t>(start, 0), std::min(start + axis.size, input_size)};
}

float pool_average(float sum, int64_t count) { return sum / static_cast<float>(count); }
int64_t pool_average(int64_t sum, int64_t count) { return (sum > 0 ? sum + count / 2 : sum - count / 2) / count; }

template <typename T>
void pool_image(const Pool& op, const Shape& in, const Shape& out, const T* input, T* result) {
  const int64_t channels = in[3];
  for (int64_t pixel = 0; pixel < out[0] * out[1] * out[2]; ++pixel, result += channels) {
    const T* image = input + pixel / (out[1] * out[2]) * in[1] * in[2] * channels;
    const auto [top, bottom] = covered_cells(op.window.y, pixel / out[2] % out[1], in[1]);
    const auto [left, right] = covered_cells(op.window.x, pixel % out[2], in[2]);
    if (op.kind == Pool::Kind::max) std::copy_n(image + (top * in[2] + left) * channels, channels, result);
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) {
        const T* cell = image + (y * in[2] + x) * channels;
        if (op.kind == Pool::Kind::max) {
          for (int64_t c = 0; c < channels; ++c) result[c] = result[c] < cell[c] ? cell[c] : result[c];
        } else {
          for (int64_t c = 0; c < channels; ++c) result[c] += cell[c];
        }
      }
    }
    if (op.kind == Pool::Kind::max) continue;
    for (int64_t c = 0; c < channels; ++c) result[c] = pool_average(result[c], (bottom - top) * (right - left));
  }
}

}  // namespace

std::string Pool::attributes() const {
  return (kind == Kind::max ? "max " : "average ") + to_string(window) + activation_suffix(activation);
}

Type Pool::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_rank(kName, "input", inputs[0], 4);
  expect_real(kName, inputs[0], {DType::i8, DType::i16});
  const Shape& in = inputs[0].shape;
  Type result = result_like(inputs[0], {in[0], pooled_size(window.y, in[1]), pooled_size(window.x, in[2]), in[3]});
  // The builder bounds the time that it spends on constants by their multiplications, and a pool has none.
  if (result.count() * std::min(window.y.size, in[1]) * std::min(window.x.size, in[2]) > limits::kFoldedMacs) {
    throw error("limit", "pool reads more than {} cells", with_commas(limits::kFoldedMacs))
        .help("use a smaller window or input");
  }
  return result;
}

void Pool::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  if (input.type().is_float()) {
    pool_image(*this, input.shape(), output.shape(), input.data<float>().data(), output.mutable_data<float>().data());
    activate_floats(activation, output);
    return;
  }
  std::vector<int64_t> values(output.count());
  pool_image(*this, input.shape(), output.shape(), input.to_ints().data(), values.data());
  store_clamped(std::vector<int32_t>(values.begin(), values.end()), 0, stored_bounds(activation, output.type()),
                output);
}

}  // namespace firn::ops
