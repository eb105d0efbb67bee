// The steps from samples to features, but for the FFT.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ops/detail/checks.h"
#include "ops/tflm_signal.h"

namespace firn::ops::tflm_signal {
namespace {

void expect_plain(std::string_view op, Types inputs, std::initializer_list<DType> dtypes) {
  expect_inputs(op, inputs, dtypes.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].element() != Element{dtypes.begin()[i]}) throw unsupported_type(op, inputs[i]);
    expect_not_empty(op, "an input", inputs[i]);
  }
}

void expect_vectors(std::string_view op, Types inputs, std::initializer_list<DType> dtypes) {
  expect_plain(op, inputs, dtypes);
  for (const Type& input : inputs) expect_rank(op, "an input", input, 1);
}

void expect_sizes(std::string_view op, bool holds) {
  if (!holds) throw error("bad-shape", "the sizes of the operands of {} do not fit each other", op);
}

void expect_shift(std::string_view op, int32_t shift, int32_t bits) {
  if (shift < 0 || shift >= bits) throw error("bad-attribute", "{} cannot shift by {} bits", op, shift);
}

uint32_t nearest_root(uint64_t x) {
  uint64_t root = 0;
  for (uint64_t bit = uint64_t{1} << 31; bit != 0; bit >>= 1) root += (root + bit) * (root + bit) <= x ? bit : 0;
  const uint64_t most = x >> 32 == 0 ? 0xFFFF : 0xFFFFFFFF;  // TFLM takes the root of 32 bits in 16
  return static_cast<uint32_t>(std::min(root + (x - root * root > root ? 1 : 0), most));
}

/// The table has three entries, and then a parabola for each further bit of the noise.
int16_t gain_for(uint32_t noise, std::span<const int16_t> table) {
  if (noise <= 2) return table[noise];
  const auto bits = static_cast<int>(std::bit_width(noise));
  const std::span<const int16_t> parabola = table.subspan(4 * bits - 6);
  const auto fraction = static_cast<int64_t>(uint64_t{noise} << 11 >> bits & 1023);
  const int64_t slope = (parabola[2] * fraction >> 5) + 32 * parabola[1];
  return static_cast<int16_t>((static_cast<int32_t>(slope * fraction + (1 << 14)) >> 15) + parabola[0]);
}

}  // namespace

Type Window::infer(Types inputs) const {
  expect_plain(kName, inputs, {DType::i16, DType::i16});
  expect_rank(kName, "weights", inputs[1], 1);
  expect_sizes(kName, inputs[0].count() % inputs[1].count() == 0);
  expect_shift(kName, shift, 32);
  return inputs[0];
}

void Window::evaluate(Tensors inputs, Tensor& output) const {
  const std::span<const int16_t> weights = inputs[1].data<int16_t>();
  size_t i = 0;
  std::ranges::transform(inputs[0].data<int16_t>(), output.mutable_data<int16_t>().begin(), [&](int16_t x) {
    return static_cast<int16_t>(std::clamp(x * weights[i++ % weights.size()] >> shift, -32768, 32767));
  });
}

std::vector<Type> AutoScale::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::i16});
  return {inputs[0], {DType::i32, {}}};
}

void AutoScale::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  // The magnitude of -32768 wraps in TFLM, so the search starts afresh after it.
  int16_t greatest = 0;
  for (const int16_t x : inputs[0].data<int16_t>()) {
    if (x > greatest || -x > greatest) greatest = static_cast<int16_t>(x > greatest ? x : -x);
  }
  const int bits = greatest <= 0 ? 0 : std::countl_zero(static_cast<uint16_t>(greatest)) - 1;
  std::ranges::transform(inputs[0].data<int16_t>(), outputs[0].mutable_data<int16_t>().begin(),
                         [bits](int16_t x) { return static_cast<int16_t>(x * (1 << bits)); });
  outputs[1].mutable_data<int32_t>()[0] = bits;
}

std::string Energy::attributes() const { return fmt::format("{}:{} of {}", first, end, size); }

Type Energy::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::i16});
  expect_sizes(kName, first >= 0 && first <= end && end <= size && 2 * end <= inputs[0].count());
  return {DType::u32, {size}};
}

void Energy::evaluate(Tensors inputs, Tensor& output) const {
  const std::vector<int64_t> parts = inputs[0].to_ints();
  const std::span<uint32_t> energies = output.mutable_data<uint32_t>();
  for (int64_t i = first; i < end; ++i) {
    energies[i] = static_cast<uint32_t>(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]);
  }
}

Type FilterBank::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::u32, DType::i16, DType::i16, DType::i16, DType::i16, DType::i16});
  expect_sizes(kName, inputs[3] == inputs[4] && inputs[3] == inputs[5]);
  return {DType::u64, {inputs[3].count() - 1}};
}

void FilterBank::evaluate(Tensors inputs, Tensor& output) const {
  const std::span<const uint32_t> spectrum = inputs[0].data<uint32_t>();
  const auto table = [&](size_t input, int64_t i) -> int64_t { return inputs[input].data<int16_t>()[i]; };
  const auto band_sum = [&](size_t weights, int64_t band) {
    int64_t sum = 0;
    for (int64_t i = 0; i < table(5, band); ++i)
      sum += table(weights, table(4, band) + i) * spectrum[table(3, band) + i];
    return static_cast<uint64_t>(sum);
  };
  for (int64_t i = 0; i < output.count(); ++i) output.mutable_data<uint64_t>()[i] = band_sum(2, i) + band_sum(1, i + 1);
}

Type SquareRoot::infer(Types inputs) const {
  expect_plain(kName, inputs, {DType::u64, DType::i32});
  expect_rank(kName, "input", inputs[0], 1);
  expect_rank(kName, "a shift", inputs[1], 0);
  return {DType::u32, inputs[0].shape};
}

void SquareRoot::evaluate(Tensors inputs, Tensor& output) const {
  const int32_t shift = inputs[1].data<int32_t>()[0] & 31;
  std::ranges::transform(inputs[0].data<uint64_t>(), output.mutable_data<uint32_t>().begin(),
                         [shift](uint64_t x) { return nearest_root(x) >> shift; });
}

std::string SubtractNoise::attributes() const {
  return fmt::format("new={},{} old={},{} least={} bits={},{}{}", new_weights[0], new_weights[1], old_weights[0],
                     old_weights[1], least_share, estimate_bits, weight_bits, clamps ? " clamps" : "");
}

std::vector<Type> SubtractNoise::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::u32, DType::u32});
  expect_sizes(kName, inputs[0] == inputs[1]);
  expect_shift(kName, estimate_bits, 32);
  expect_shift(kName, weight_bits, 64);
  return {inputs[0], inputs[0]};
}

void SubtractNoise::evaluate(Tensors inputs, std::span<Tensor> outputs) const {
  for (int64_t i = 0; i < inputs[0].count(); ++i) {
    const uint32_t x = inputs[0].data<uint32_t>()[i];
    const uint32_t fine = x << estimate_bits;
    const uint64_t sum =
        uint64_t{fine} * new_weights[i % 2] + uint64_t{inputs[1].data<uint32_t>()[i]} * old_weights[i % 2];
    const auto mean = static_cast<uint32_t>(sum >> weight_bits);
    const uint32_t noise = std::min(mean, fine);
    const auto least = static_cast<uint32_t>(uint64_t{x} * least_share >> weight_bits);
    outputs[0].mutable_data<uint32_t>()[i] = std::max((fine - noise) >> estimate_bits, least);
    outputs[1].mutable_data<uint32_t>()[i] = clamps ? noise : mean;
  }
}

Type Pcan::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::u32, DType::u32, DType::i16});
  expect_sizes(kName, inputs[0] == inputs[1] && inputs[2].count() >= kTableSize);
  expect_shift(kName, shift, 64);
  return inputs[0];
}

void Pcan::evaluate(Tensors inputs, Tensor& output) const {
  for (int64_t i = 0; i < output.count(); ++i) {
    const auto gain = static_cast<uint32_t>(gain_for(inputs[1].data<uint32_t>()[i], inputs[2].data<int16_t>()));
    // In units of 2^-12, and the result in units of 2^-6: x^2 / 4 below 2, and x - 1 from there.
    const auto ratio = static_cast<uint32_t>(uint64_t{inputs[0].data<uint32_t>()[i]} * gain >> shift);
    output.mutable_data<uint32_t>()[i] = ratio < 8192 ? ratio * ratio >> 20 : (ratio >> 6) - 64;
  }
}

std::vector<int64_t> Log::corrections() {
  std::vector<int64_t> table;
  for (int i = 0; i <= 128; ++i) table.push_back(std::llround(65536 * (std::log2(1 + i / 128.0) - i / 128.0)));
  return table;
}

std::string Log::attributes() const { return fmt::format("shift={} scale={}", shift, scale); }

Type Log::infer(Types inputs) const {
  expect_vectors(kName, inputs, {DType::u32});
  expect_shift(kName, shift, 32);
  return {DType::i16, inputs[0].shape};
}

void Log::evaluate(Tensors inputs, Tensor& output) const {
  constexpr int64_t kLn2 = 45426;  // in units of 2^-16, as are the logarithms
  const std::vector<int64_t> table = corrections();
  std::ranges::transform(
      inputs[0].data<uint32_t>(), output.mutable_data<int16_t>().begin(), [&](uint32_t input) -> int16_t {
        const uint32_t x = input << shift;
        if (x <= 1) return 0;
        const int64_t whole = static_cast<int64_t>(std::bit_width(x)) - 1;
        const int64_t fraction = int64_t{x} << 16 >> whole & 0xFFFF;
        const int64_t low = table[fraction / 512];
        const int64_t log2 =
            (whole << 16) + fraction + low + ((table[fraction / 512 + 1] - low) * (fraction % 512) >> 16);
        const int64_t log = (kLn2 * log2 + 32768) >> 16;
        return static_cast<int16_t>(std::min(static_cast<uint32_t>(scale * log + 32768) >> 16, 32767U));
      });
}

}  // namespace firn::ops::tflm_signal
