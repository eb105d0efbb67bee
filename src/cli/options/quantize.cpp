#include "cli/options/options.h"
#include "cli/options/values.h"
#include "support/text.h"

namespace firn::cli {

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
    if (text == "int8") return;
    request.needs_calibration = "--activations";
    if (text.starts_with("int16=")) {
      options.int16_layers = parse_names(parse_assignment(text).second);
    } else if (text == "int16") {
      options.int16 = true;
    } else {
      throw UsageError(fmt::format("expected int8, int16 or int16=LAYER,..., got '{}'", text));
    }
  };
  return grouped(
      "Quantization options",
      {collected("--calibrate", "DATA", "Quantize to int8 with these samples: [NAME=].npy, .npz, CSV, a folder",
                 request.calibration),
       choice("--io", "TYPE", "With --calibrate, the type of inputs and outputs", {"int8", "float"},
              [&options](const std::string& text) { options.float_io = text == "float"; }),
       {"--activations", "TYPE", "int8 (the default), int16, or int16=LAYER,... for some layers", set_activations},
       needing_calibration(collected("--validate", "DATA",
                                     "Compare the quantized model with the float one on these samples",
                                     request.validation))});
}

}  // namespace firn::cli
