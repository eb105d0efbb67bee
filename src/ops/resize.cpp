#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "ops/detail/checks.h"
#include "ops/sampling.h"

namespace firn::ops {
namespace {

constexpr int64_t kResizeOne = 1024;

float resize_step(const Resize& op, int64_t input_size, int64_t output_size) {
  const int64_t ends = op.align_corners && output_size > 1 ? 1 : 0;
  return static_cast<float>(input_size - ends) / static_cast<float>(output_size - ends);
}

void resize_nearest(const Resize& op, const Tensor& input, Tensor& output) {
  const Shape& in = input.shape();
  const int64_t bytes = in[3] * size_of(input.dtype());
  const std::vector<int64_t> rows = nearest_samples(op, in[1], op.height);
  const std::vector<int64_t> columns = nearest_samples(op, in[2], op.width);
  const char* data = input.bytes().data();
  char* result = output.mutable_bytes().data();
  for (int64_t batch = 0; batch < in[0]; ++batch) {
    for (const int64_t y : rows) {
      for (const int64_t x : columns)
        result = std::copy_n(data + ((batch * in[1] + y) * in[2] + x) * bytes, bytes, result);
    }
  }
}

/// The weighted sums of the four neighbours, in TFLM's order. `one` is a whole fraction.
template <typename T>
std::vector<T> blend_neighbours(const Shape& in, const std::vector<T>& input, const std::vector<Sample<T>>& rows,
                                const std::vector<Sample<T>>& columns, T one) {
  std::vector<T> result;
  result.reserve(in[0] * rows.size() * columns.size() * in[3]);
  for (int64_t batch = 0; batch < in[0]; ++batch) {
    const auto cell = [&](int64_t y, int64_t x) { return input.data() + ((batch * in[1] + y) * in[2] + x) * in[3]; };
    for (const Sample<T>& y : rows) {
      for (const Sample<T>& x : columns) {
        for (int64_t c = 0; c < in[3]; ++c) {
          result.push_back(cell(y.low, x.low)[c] * (one - y.fraction) * (one - x.fraction) +
                           cell(y.high, x.low)[c] * y.fraction * (one - x.fraction) +
                           cell(y.low, x.high)[c] * (one - y.fraction) * x.fraction +
                           cell(y.high, x.high)[c] * y.fraction * x.fraction);
        }
      }
    }
  }
  return result;
}

}  // namespace

std::vector<int64_t> nearest_samples(const Resize& op, int64_t input_size, int64_t output_size) {
  const float step = resize_step(op, input_size, output_size);
  std::vector<int64_t> samples(output_size);
  for (int64_t i = 0; i < output_size; ++i) {
    const float position = (static_cast<float>(i) + (op.half_pixel ? 0.5F : 0.0F)) * step;
    samples[i] = std::min(static_cast<int64_t>(op.align_corners ? std::round(position) : position), input_size - 1);
  }
  return samples;
}

std::vector<Sample<float>> bilinear_samples(const Resize& op, int64_t input_size, int64_t output_size) {
  const float step = resize_step(op, input_size, output_size);
  const auto inside = [&](float index) { return std::clamp<int64_t>(static_cast<int64_t>(index), 0, input_size - 1); };
  std::vector<Sample<float>> samples(output_size);
  for (int64_t i = 0; i < output_size; ++i) {
    const auto index = static_cast<float>(i);
    const float position = op.half_pixel ? (index + 0.5F) * step - 0.5F : index * step;
    const int64_t low = inside(std::floor(position));
    samples[i] = {low, inside(std::ceil(position)), position - static_cast<float>(low)};
  }
  return samples;
}

std::vector<Sample<int64_t>> fixed_bilinear_samples(const Resize& op, int64_t input_size, int64_t output_size) {
  const int64_t ends = op.align_corners && output_size > 1 ? 1 : 0;
  const int64_t step = (kResizeOne * (input_size - ends) + (output_size - ends) / 2) / (output_size - ends);
  const auto inside = [&](int64_t index) { return std::clamp<int64_t>(index, 0, input_size - 1); };
  std::vector<Sample<int64_t>> samples(output_size);
  for (int64_t i = 0; i < output_size; ++i) {
    const int64_t position = i * step + (op.half_pixel ? step / 2 - kResizeOne / 2 : 0);
    const int64_t low = inside(position / kResizeOne);
    const int64_t high = inside((position + kResizeOne - 1) / kResizeOne);
    samples[i] = {low, high, low == high ? 0 : position - low * kResizeOne};
  }
  return samples;
}

std::string Resize::attributes() const {
  return fmt::format("{} {}x{}{}{}", kind == Kind::nearest ? "nearest" : "bilinear", height, width,
                     align_corners ? " align_corners" : "", half_pixel ? " half_pixel" : "");
}

Type Resize::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  const Type& input = inputs[0];
  expect_rank(kName, "input", input, 4);
  expect_not_empty(kName, "input", input);
  expect_per_tensor(kName, input);
  if (kind == Kind::bilinear) expect_real("bilinear resize", input, {DType::i8});
  if (height < 1 || width < 1) throw error("bad-attribute", "cannot resize an image to {}x{}", height, width);
  if (align_corners && half_pixel) {
    throw error("bad-attribute", "resize has both aligned corners and half-pixel centres").help("choose one of them");
  }
  return result_like(input, {input.shape[0], height, width, input.shape[3]});
}

void Resize::evaluate(Tensors inputs, Tensor& output) const {
  const Tensor& input = inputs[0];
  const Shape& in = input.shape();
  if (kind == Kind::nearest) {
    resize_nearest(*this, input, output);
  } else if (input.type().is_float()) {
    output = Tensor::from_floats(output.shape(),
                                 blend_neighbours(in, input.to_floats(), bilinear_samples(*this, in[1], height),
                                                  bilinear_samples(*this, in[2], width), 1.0F));
  } else {
    constexpr int64_t kWhole = kResizeOne * kResizeOne;
    std::vector<int64_t> values = blend_neighbours(in, input.to_ints(), fixed_bilinear_samples(*this, in[1], height),
                                                   fixed_bilinear_samples(*this, in[2], width), kResizeOne);
    for (int64_t& value : values) value = (value + (value > 0 ? kWhole : -kWhole) / 2) / kWhole;
    output = Tensor::from_ints(output.type(), values);
  }
}

}  // namespace firn::ops
