#include "cli/options/options.h"
#include "cli/options/values.h"
#include "support/text.h"

namespace firn::cli {
namespace {

using quantize::Precision;

quantize::Pin parse_pin(const std::string& text) {
  // A layer's name may hold '=', and a type cannot.
  const size_t sign = text.rfind('=');
  for (const Precision precision : {Precision::int4, Precision::int8, Precision::int16, Precision::float32}) {
    if (sign == std::string::npos || sign == 0) break;
    if (text.substr(sign + 1) == to_string(precision)) return {text.substr(0, sign), precision};
  }
  throw UsageError(fmt::format("expected LAYER=int4, int8, int16 or float, got '{}'", text));
}

double parse_decibels(const std::string& text) {
  constexpr float kMostDb = 120;  // float's own rounding is not far below
  const std::vector<float> numbers = parse_numbers(text);
  if (numbers.size() == 1 && numbers[0] >= 0 && numbers[0] <= kMostDb) return numbers[0];
  throw UsageError(fmt::format("expected decibels from 0 to {}, got '{}'", kMostDb, text));
}

}  // namespace

Options quantize_options(Request& request) {
  quantize::Options& options = request.quantize;
  const auto needing_calibration = [&request](Option option) {
    option.apply = [&request, name = option.names, apply = option.apply](const std::string& text) {
      request.needs_calibration = name;
      apply(text);
    };
    return option;
  };
  const auto set_activations = [&request, &options](const std::string& text) {
    if (text != "int8") request.needs_calibration = "--activations";
    if (text.starts_with("int16=")) {
      for (const std::string& name : parse_names(parse_assignment(text).second))
        options.pins.push_back({name, Precision::int16});
    } else if (text == "int8" || text == "int16") {
      options.activations = text == "int8" ? Precision::int8 : Precision::int16;
    } else {
      throw UsageError(fmt::format("expected int8, int16 or int16=LAYER,..., got '{}'", text));
    }
  };
  return grouped(
      "Quantization options",
      {collected("--calibrate", "DATA", "Quantize to int8 with these samples: [NAME=].npy, .npz, CSV, WAV, a folder",
                 request.calibration),
       needing_calibration({"--min-sqnr", "DB", "The accuracy that each output must keep (0: all stays int8)",
                            [&options](const std::string& text) { options.min_sqnr_db = parse_decibels(text); }}),
       needing_calibration({"--precision", "LAYER=TYPE", "Pin a layer to int4, int8, int16 or float; may be repeated",
                            [&options](const std::string& text) { options.pins.push_back(parse_pin(text)); },
                            Occurs::repeated}),
       needing_calibration(choice("--weights", "TYPE", "The weights of all layers that are not pinned",
                                  {"int8", "int4"},
                                  [&options](const std::string& text) {
                                    options.weights = text == "int4" ? Precision::int4 : Precision::int8;
                                  })),
       choice("--io", "TYPE", "With --calibrate, pin the inputs and outputs", {"int8", "float"},
              [&options](const std::string& text) {
                options.io = text == "float" ? Precision::float32 : Precision::int8;
              }),
       {"--activations", "TYPE", "Pin all layers to int8 or int16, or some with int16=LAYER,...", set_activations},
       needing_calibration(collected("--validate", "DATA",
                                     "Compare the quantized model with the float one on these samples",
                                     request.validation))});
}

}  // namespace firn::cli
