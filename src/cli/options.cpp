#include "cli/options.h"

#include <algorithm>

#include "cli/values.h"
#include "codegen/target.h"
#include "support/text.h"

namespace firn::cli {
namespace {

Options grouped(const std::string& group, Options options) {
  for (Option& option : options) {
    if (!option.is_positional()) option.group = group;
  }
  return options;
}

Option name_list(std::string names, std::string help, std::vector<std::string>& target) {
  const auto append = [&target](const std::string& text) {
    for (const std::string& name : parse_names(text)) target.push_back(name);
  };
  return {std::move(names), "A,B", std::move(help), append, Occurs::repeated};
}

Option number_list(std::string names, std::string help, std::vector<float>& target) {
  return {std::move(names), "X[,Y,Z]", std::move(help),
          [&target](const std::string& text) { target = parse_numbers(text); }};
}

Option budget(std::string names, std::string help, std::optional<int64_t>& target) {
  return {std::move(names), "SIZE", std::move(help), [&target](const std::string& text) { target = parse_size(text); }};
}

}  // namespace

Option flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option choice(std::string names, std::string value, const std::string& help, const std::vector<std::string>& choices,
              std::function<void(const std::string&)> apply) {
  const auto checked = [choices, apply = std::move(apply)](const std::string& text) {
    if (std::ranges::find(choices, text) == choices.end()) {
      throw UsageError(fmt::format("'{}' is not one of {}", text, join(choices)));
    }
    apply(text);
  };
  return {std::move(names), std::move(value), help + ": " + join(choices), checked, Occurs::optional, choices};
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const codegen::Target& target : codegen::targets()) names.emplace_back(target.name);
  return names;
}

Options model_options(driver::ModelRequest& model) {
  const auto add_shape = [&model](const std::string& text) {
    const auto [name, shape] = parse_assignment(text);
    model.shapes[name] = parse_shape(shape);
  };
  const auto add_setting = [&model](const std::string& text) {
    const auto [name, value] = parse_assignment(text);
    model.settings[name] = value;
  };
  return grouped(
      "Model options",
      {stored("MODEL", "PATH", "ONNX, .tflite, GraphDef, .meta, checkpoint, SavedModel, .h5 or .keras", model.path,
              Occurs::required),
       name_list("--outputs", "The tensors to keep (default: those that the model declares)", model.outputs),
       name_list("--inputs", "Cut the graph at these tensors", model.inputs),
       {"--shape", "NAME=1x28x28", "Fix an input's shape (a symbolic batch is 1 without it)", add_shape,
        Occurs::repeated},
       {"--set", "NAME=VALUE", "Make an input constant: a number, true, false or a .npy file", add_setting,
        Occurs::repeated},
       stored("--checkpoint", "PREFIX", "Where variables come from (default: beside the graph)", model.checkpoint),
       stored("--signature", "KEY", "The SavedModel's signature (default: serving_default)", model.signature),
       collected("--ops", "DIR", "Custom operator definitions; may be repeated", model.op_folders),
       choice("--io-layout", "LAYOUT", "The layout of image inputs and outputs", {"source", "nhwc"},
              [&model](const std::string& text) { model.channels_last_io = text == "nhwc"; }),
       {"--host-memory", "SIZE", "The most memory that firn itself may take (default: 1.5G)",
        [&model](const std::string& text) { model.host_memory_bytes = parse_size(text); }},
       {"--read-timeout", "SECONDS", "The most CPU time for reading the model (default: 10; 0: no limit)",
        [&model](const std::string& text) { model.reading_seconds = parse_seconds(text); }}});
}

Options quantize_options(driver::QuantizeRequest& quantize) {
  const auto set_activations = [&quantize](const std::string& text) {
    if (text.starts_with("int16=")) {
      quantize.int16_layers = parse_names(parse_assignment(text).second);
    } else if (text == "int16") {
      quantize.int16 = true;
    } else if (text != "int8") {
      throw UsageError(fmt::format("expected int8, int16 or int16=LAYER,..., got '{}'", text));
    }
  };
  return grouped(
      "Quantization options",
      {collected("--calibrate", "DATA", "Quantize to int8 with these samples: [NAME=].npy, .npz, CSV, a folder",
                 quantize.calibration),
       choice("--io", "TYPE", "With --calibrate, the type of inputs and outputs", {"int8", "float"},
              [&quantize](const std::string& text) { quantize.float_io = text == "float"; }),
       {"--activations", "TYPE", "int8 (the default), int16, or int16=LAYER,... for some layers", set_activations},
       collected("--validate", "DATA", "Compare the quantized model with the float one on these samples",
                 quantize.validation),
       stored("--labels", "FILE", "The class of each --validate sample, for top-1 accuracy", quantize.labels),
       number_list("--mean", "Subtract this from all data; one number, or one for each channel", quantize.mean),
       number_list("--std", "Then divide by this (images become 0 to 1 without either)", quantize.deviation)});
}

Options code_options(driver::CodeRequest& code) {
  return grouped("Code options",
                 {choice("--target", "CPU", "What to tune the C for (default: portable)", target_names(),
                         [&code](const std::string& text) { code.target = text; }),
                  choice("--optimize", "GOAL", "What counts most (default: balanced)", {"speed", "balanced", "ram"},
                         [&code](const std::string& text) { code.goal = text; }),
                  budget("--ram", "Fit arena and stack into this, such as 320K, or fail", code.ram_budget),
                  budget("--flash", "Fit code and constants into this, such as 1M, or fail", code.flash_budget),
                  flag("--keep-channels", "Keep integer channels that are constant or unused", code.keep_channels)});
}

Options console_options(driver::Console& console) {
  const auto setter = [&console](driver::Verbosity level) {
    return [&console, level](const std::string&) { console.verbosity = level; };
  };
  return grouped(
      "Message options",
      {{"-q,--quiet", "", "Print no summary and no notes", setter(driver::Verbosity::quiet)},
       {"-v,--verbose", "", "Print each stage, and a line for each layer", setter(driver::Verbosity::verbose)},
       flag("--print-graphs", "Print the graph after each pass, on standard error", console.print_graphs)});
}

}  // namespace firn::cli
