// Fourier transforms, and TensorFlow Lite's audio operators. A complex tensor is a float one with a last axis of 2.
#include "custom/flex_options.h"
#include "import/tflite/call.h"
#include "ops/composite/fourier.h"
#include "ops/composite/mel.h"

namespace firn::tflite {
namespace {

double audio_option(const Call& call, const std::string& name, std::optional<double> fallback = std::nullopt) {
  const custom::NamedAttributes options = custom::decode_options(call.op.custom_options.value_or(""));
  const auto found = options.find(name);
  if (found != options.end() && found->second.numbers.size() == 1) return found->second.numbers[0];
  if (!fallback) throw malformed("the option {} is missing", name);
  return *fallback;
}

Values import_audio_spectrogram(Call& call) {
  call.use_floats();
  return {ops::audio_spectrogram(call.b, call.in(0), saturate_to_int64(audio_option(call, "window_size")),
                                 saturate_to_int64(audio_option(call, "stride")),
                                 audio_option(call, "magnitude_squared", 0) != 0)};
}

Values import_mfcc(Call& call) {
  call.use_floats();
  const int64_t rate = call.integer(1, "sample rate");
  call.note_sample_rate(rate);
  // TensorFlow Lite reads the limits as integers.
  const auto whole = [&](const std::string& name) { return saturate_to_int64(audio_option(call, name)); };
  const ops::MelBands bands{whole("filterbank_channel_count"), static_cast<double>(rate),
                            static_cast<double>(whole("lower_frequency_limit")),
                            static_cast<double>(whole("upper_frequency_limit"))};
  return {ops::mfcc(call.b, call.in(0, 3), bands, whole("dct_coefficient_count"))};
}

Values import_rfft2d(Call& call) {
  const std::vector<int64_t> lengths = call.ints(1, "transform's length", 2);
  return {ops::interleaved(call.b, ops::real_fourier_2d(call.b, call.in(0), lengths[0], lengths[1]))};
}

/// For an operator that only moves the elements of its first input.
Values move_both_parts(Call& call) {
  const auto moved = [&](Value part) {
    Values inputs = call.all();
    inputs[0] = part;
    const Shape& declared = call.declared().shape;
    if (declared.empty()) throw malformed("the result must be complex");
    Call real(call.b, call.op, inputs, {Type{DType::f32, {declared.begin(), declared.end() - 1}}});
    real.is_resized = call.is_resized;
    return (*find_handler(call.op.code))(real).at(0);
  };
  const ops::Complex x = ops::complex_parts(call.b, call.in(0));
  return {ops::interleaved(call.b, {moved(x.real), moved(x.imaginary)})};
}

}  // namespace

void add_spectra(Handlers& handlers) {
  handlers["AudioSpectrogram"] = import_audio_spectrogram;
  handlers["Mfcc"] = import_mfcc;

  const auto on_complex = [&](std::string_view name) -> Handler& {
    return handlers[fmt::format("{} on complex64", name)];
  };
  const auto parts = [](const Call& call) { return ops::complex_parts(call.b, call.in(0)); };
  on_complex("RFFT2D") = import_rfft2d;
  on_complex("COMPLEX_ABS") = [=](Call& call) { return Values{ops::magnitude(call.b, parts(call))}; };
  on_complex("REAL") = [=](Call& call) { return Values{parts(call).real}; };
  on_complex("IMAG") = [=](Call& call) { return Values{parts(call).imaginary}; };
  for (const char* name : {"EXPAND_DIMS", "RESHAPE", "SLICE", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE"}) {
    on_complex(name) = move_both_parts;
  }
}

}  // namespace firn::tflite
