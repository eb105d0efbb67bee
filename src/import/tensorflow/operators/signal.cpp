// tf.signal, and the audio operators. A complex tensor is a float one with a further last axis of 2.
#include "import/tensorflow/operators/rules.h"
#include "ops/composite/fourier.h"
#include "ops/composite/mel.h"

namespace firn::tensorflow {
namespace {

bool has_complex_input(const Call& c, size_t index) {
  const Ref input = c.node.input(index);
  return is_complex(c.graph[input].output_type(input.port));
}

ops::Complex complex_input(const Call& c, size_t index) {
  if (!has_complex_input(c, index)) throw invalid_node(fmt::format("input {} must be complex", index));
  return ops::complex_parts(c.b, c.in(index));
}

Results rfft(const Call& c) {
  const int64_t length = c.integer(1, "fft_length");
  return ops::interleaved(c.b, ops::fourier(c.b, {c.in(0)}, length, length / 2 + 1));
}

Results irfft(const Call& c) { return ops::inverse_real_fourier(c.b, complex_input(c, 0), c.integer(1, "fft_length")); }

Results rfft2d(const Call& c) {
  const std::vector<int64_t> lengths = c.ints(1, "fft_length");
  if (lengths.size() != 2) throw invalid_node("fft_length must be two numbers");
  return ops::interleaved(c.b, ops::real_fourier_2d(c.b, c.in(0), lengths[0], lengths[1]));
}

Results fft(const Call& c) {
  const ops::Complex x = complex_input(c, 0);
  const int64_t length = x.real.size(-1);
  return ops::interleaved(
      c.b, c.node.op == "FFT" ? ops::fourier(c.b, x, length, length) : ops::inverse_fourier(c.b, x, length));
}

Results make_complex(const Call& c) {
  const Shape shape = broadcast_shapes(c.in(0).shape(), c.in(1).shape());
  return ops::interleaved(c.b, {ops::broadcast_to(c.b, c.in(0), shape), ops::broadcast_to(c.b, c.in(1), shape)});
}

Results conjugate(const Call& c) {
  const ops::Complex x = complex_input(c, 0);
  return ops::interleaved(c.b, {x.real, ops::mul(c.b, x.imaginary, -1.0)});
}

Results complex_angle(const Call& c) {
  const ops::Complex x = complex_input(c, 0);
  return ops::binary(c.b, ops::Binary::Kind::atan2, x.imaginary, x.real);
}

Results lin_space(const Call& c) {
  const double start = c.real(0, "the start");
  const int64_t count = c.integer(2, "the count");
  Tensor values(Type{DType::f32, {count}});
  const double step = count > 1 ? (c.real(1, "the end") - start) / static_cast<double>(count - 1) : 0;
  double index = 0;
  for (float& value : values.mutable_data<float>()) value = static_cast<float>(start + step * index++);
  return c.b.constant(values);
}

Results audio_spectrogram(const Call& c) {
  const Attributes& given = c.attributes();
  return ops::audio_spectrogram(c.b, c.in(0), given.integer("window_size"), given.integer("stride"),
                                given.flag("magnitude_squared"));
}

Results mfcc(const Call& c) {
  const Attributes& given = c.attributes();
  const int64_t rate = c.integer(1, "the sample rate");
  c.graph.note_sample_rate(rate);
  const ops::MelBands bands{given.integer("filterbank_channel_count", 40), static_cast<double>(rate),
                            given.real("lower_frequency_limit", 20), given.real("upper_frequency_limit", 4000)};
  return ops::mfcc(c.b, c.in(0), bands, given.integer("dct_coefficient_count", 13));
}

Results complex_cast(const Call& c) {
  const bool to_complex = is_complex(c.node.output_type(0));
  if (has_complex_input(c, 0)) {
    return to_complex ? c.in(0) : ops::cast(c.b, complex_input(c, 0).real, c.dtype("DstT", DataType::invalid));
  }
  return ops::interleaved(c.b, {ops::cast(c.b, c.in(0), DType::f32)});
}

Results complex_product(const Call& c) {
  return ops::interleaved(c.b, ops::product(c.b, complex_input(c, 0), complex_input(c, 1)));
}

Results complex_exp(const Call& c) {
  const ops::Complex x = complex_input(c, 0);
  const auto part = [&](ops::Unary::Kind wave) {
    const Value radius = ops::unary(c.b, ops::Unary::Kind::exp, x.real);
    return ops::mul(c.b, radius, ops::unary(c.b, wave, x.imaginary));
  };
  return ops::interleaved(c.b, {part(ops::Unary::Kind::cos), part(ops::Unary::Kind::sin)});
}

/// What the node's own rule makes of one part of its complex inputs.
Value on_part(const Call& c, Value ops::Complex::* part) {
  Call real = c;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    if (has_complex_input(c, i)) real.inputs[i] = Item::of(complex_input(c, i).*part);
  }
  return find_rule(c.node.op)(real).items.front().value;
}

Results on_both_parts(const Call& c) {
  return ops::interleaved(c.b, {on_part(c, &ops::Complex::real), on_part(c, &ops::Complex::imaginary)});
}

}  // namespace

RuleTable signal_rules() {
  return {
      {"Angle", complex_angle},
      {"AudioSpectrogram", audio_spectrogram},
      {"Complex", make_complex},
      {"ComplexAbs", [](const Call& c) -> Results { return ops::magnitude(c.b, complex_input(c, 0)); }},
      {"Conj", conjugate},
      {"FFT", fft},
      {"IFFT", fft},
      {"IRFFT", irfft},
      {"Imag", [](const Call& c) -> Results { return complex_input(c, 0).imaginary; }},
      {"LinSpace", lin_space},
      {"Mfcc", mfcc},
      {"RFFT", rfft},
      {"RFFT2D", rfft2d},
      {"Real", [](const Call& c) -> Results { return complex_input(c, 0).real; }},
  };
}

OperatorRule find_complex_rule(const Call& call) {
  const Operation& node = call.node;
  bool meets_complex = node.op == "Cast" && is_complex(node.output_type(0));
  for (size_t i = 0; i < node.inputs.size(); ++i) meets_complex = meets_complex || has_complex_input(call, i);
  if (!meets_complex || signal_rules().contains(node.op)) return nullptr;
  if (node.op == "Cast") return complex_cast;
  if (node.op == "Exp") return complex_exp;
  if (node.op == "Mul") return complex_product;
  if (node.is({"Shape", "Size", "Rank"}))
    return [](const Call& c) -> Results { return on_part(c, &ops::Complex::real); };
  if (node.is({"Add", "AddN", "AddV2", "ConcatV2", "ExpandDims", "GatherV2", "Mean", "Neg", "Pack", "Pad", "Reshape",
               "ReverseV2", "Slice", "Squeeze", "StridedSlice", "Sub", "Sum", "Tile", "Transpose"})) {
    return on_both_parts;
  }
  throw unsupported_use(fmt::format("{} on complex numbers", node.op));
}

}  // namespace firn::tensorflow
