#include "cli/options/options.h"
#include "cli/options/values.h"

namespace firn::cli {

Options model_options(Request& request) {
  pipeline::LoadOptions& load = request.load;
  const auto add_shape = [&load](const std::string& text) {
    const auto [name, shape] = parse_assignment(text);
    load.importer.shapes[name] = parse_shape(shape);
  };
  const auto add_setting = [&load](const std::string& text) {
    const auto [name, value] = parse_assignment(text);
    load.settings[name] = value;
  };
  return grouped(
      "Model options",
      {stored("MODEL", "PATH", "ONNX, .tflite, GraphDef, .meta, checkpoint, SavedModel, .h5, .keras or .pt2",
              request.model, Occurs::required),
       name_list("--outputs", "The tensors to keep (default: those that the model declares)", load.importer.outputs),
       name_list("--inputs", "Cut the graph at these tensors", load.importer.inputs),
       {"--shape", "NAME=1x28x28", "Fix an input's shape (a symbolic batch is 1 without it)", add_shape,
        Occurs::repeated},
       {"--set", "NAME=VALUE", "Make an input constant: a number, true, false or a .npy file", add_setting,
        Occurs::repeated},
       stored("--checkpoint", "PREFIX", "Where variables come from (default: beside the graph)",
              load.importer.checkpoint),
       stored("--signature", "KEY", "The SavedModel's signature (default: serving_default)", load.importer.signature),
       collected("--ops", "DIR", "Custom operator definitions; may be repeated", load.op_folders),
       choice("--io-layout", "LAYOUT", "The layout of image inputs and outputs", {"source", "nhwc"},
              [&load](const std::string& text) { load.channels_last_io = text == "nhwc"; }),
       {"--host-memory", "SIZE", "The most memory that firn itself may take (default: 1.5G)",
        [&request](const std::string& text) { request.host_memory_bytes = parse_size(text); }},
       {"--read-timeout", "SECONDS", "The most CPU time for reading the model (default: 10; 0: no limit)",
        [&request](const std::string& text) { request.reading_seconds = parse_seconds(text); }}});
}

}  // namespace firn::cli
