#include "driver/pipeline.h"

#include <charconv>

#include "codegen/generate.h"
#include "custom/registry.h"
#include "data/npy.h"
#include "import/keras/import.h"
#include "import/onnx/import.h"
#include "import/tensorflow/import.h"
#include "import/tflite/import.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "ops/work.h"
#include "passes/passes.h"
#include "quantize/quantize.h"
#include "quantize/roles.h"
#include "support/text.h"

namespace firn::driver {
namespace {

template <typename Number>
std::optional<Number> whole_number(const std::string& text) {
  Number number{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), number);
  return status == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Tensor setting_value(const std::string& name, const std::string& text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "false") return Tensor::from_ints({DType::boolean, {}}, {word == "true" ? 1 : 0});
  if (const auto integer = whole_number<int64_t>(text)) return Tensor::from_ints({DType::i64, {}}, {*integer});
  if (const auto real = whole_number<float>(text)) return Tensor::scalar(*real);
  std::error_code ignored;
  if (word.ends_with(".npy") || std::filesystem::exists(text, ignored)) return data::read_npy(text);
  throw error("bad-option", "--set gives \"{}\" the value '{}'", name, text)
      .help("give a number, true, false or a .npy file");
}

/// The model file's stem, without a checkpoint's `.ckpt-30`, as a C identifier.
std::string default_name(const Path& model) {
  Path path = std::filesystem::absolute(model).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  const std::string stem = path.stem().string();
  return identifier(stem.substr(0, stem.find(".ckpt")));
}

passes::PassObserver graph_printer(Console& console) {
  if (!console.print_graphs) return {};
  return [&console](std::string_view pass, const Graph& graph) {
    console.trace(fmt::format("# after {}\n{}\n", pass, to_string(graph)));
  };
}

/// Ends a stage: stops on its errors, and checks what it made.
Graph finished(std::string_view stage, Graph graph, Console& console) {
  console.diagnostics.stop_on_errors();
  verify(graph);
  ops::require_bounded_work(graph);
  if (console.print_graphs) graph_printer(console)(stage, graph);
  return graph;
}

void require_calibration_for_its_options(const QuantizeRequest& request) {
  const auto require = [](bool is_missing, std::string_view option, std::string_view needed) {
    if (is_missing)
      throw error("bad-option", "{} does nothing without {}", option, needed).help("add that, or drop it");
  };
  const bool uncalibrated = request.calibration.empty();
  require(uncalibrated && (request.int16 || !request.int16_layers.empty()), "--activations", "--calibrate");
  require(uncalibrated && !request.validation.empty(), "--validate", "--calibrate");
  require(request.validation.empty() && request.labels, "--labels", "--validate");
}

Graph optimized_model(const ModelRequest& request, Format format, CustomOps custom_ops, Console& console) {
  const Deadline deadline = reading_deadline(request, console);
  const ImportOptions options = import_options(request, custom_ops, console.diagnostics);
  Graph graph = import_model(request.path, format, options, console);

  console.stage("optimizing");
  graph = passes::optimize(graph, {.channels_last_io = request.channels_last_io, .observer = graph_printer(console)});
  // The float islands of an integer .tflite are there on purpose, and must give the bytes that TFLM gives.
  if (format == Format::tflite && !quantize::has_float_layers(graph)) return graph;
  return finished("integerize", quantize::integerize(graph, console.diagnostics), console);
}

void calibrate(report::Report& model, const QuantizeRequest& request, Console& console) {
  const Graph original = model.graph;
  const data::Samples samples = open_data(original, request.calibration, "--calibrate", request, console);
  console.stage(fmt::format("quantizing with {} samples", with_commas(samples.count())));
  const quantize::Options options{.float_io = request.float_io,
                                  .int16 = request.int16,
                                  .int16_layers = request.int16_layers,
                                  .progress = std::bind_front(&Console::progress, &console)};
  quantize::Result result = quantize::quantize(original, samples, options, console.diagnostics);
  model.graph = finished("quantize", std::move(result.graph), console);
  model.quantization = std::move(result.report);
  if (request.validation.empty()) return;

  const data::Samples held_out = open_data(original, request.validation, "--validate", request, console);
  std::vector<int64_t> labels;
  if (request.labels) labels = data::read_labels(*request.labels, held_out.count(), console.diagnostics);
  console.stage(fmt::format("validating on {} samples", with_commas(held_out.count())));
  model.validation = quantize::validate(original, model.graph, held_out, labels, options);
}

Graph graph_for_emitter(const Graph& graph, const CodeRequest& request, bool lookup_tables, Console& console) {
  const passes::IntegerOptions options{
      .fold_channels = !request.keep_channels, .lookup_tables = lookup_tables, .observer = graph_printer(console)};
  return finished("narrow_int64", passes::narrow_int64(passes::optimize_integer(graph, options)), console);
}

codegen::Goal goal_named(const std::string& name) {
  if (name == "speed") return codegen::Goal::speed;
  return name == "ram" ? codegen::Goal::ram : codegen::Goal::balanced;
}

}  // namespace

Deadline reading_deadline(const ModelRequest& request, const Console& console) {
  return {
      request.reading_seconds,
      console.last_words(error("limit", "reading and simplifying the model takes over {} s", request.reading_seconds)
                             .in(request.path.string())
                             .note("a model that fits a microcontroller takes well under a second")
                             .help("export it with its constants folded; if you trust it, raise --read-timeout"))};
}

ImportOptions import_options(const ModelRequest& request, CustomOps custom_ops, Diagnostics& diagnostics) {
  ImportOptions options{.inputs = request.inputs,
                        .outputs = request.outputs,
                        .shapes = request.shapes,
                        .checkpoint = request.checkpoint,
                        .signature = request.signature,
                        .allow_undefined_custom_ops = custom_ops == CustomOps::may_be_undefined};
  for (const auto& setting : request.settings) {
    diagnostics.attempt([&] { options.settings[setting.first] = setting_value(setting.first, setting.second); });
  }
  if (!request.op_folders.empty()) {
    options.custom_ops = std::make_shared<custom::Registry>(custom::Registry::load(request.op_folders, diagnostics));
  }
  diagnostics.stop_on_errors();
  return options;
}

Graph import_model(const Path& path, Format format, const ImportOptions& options, Console& console) {
  if (format != Format::tensorflow && (options.checkpoint || options.signature)) {
    throw error("bad-option", "{} is for TensorFlow graphs, but this model's format is {}",
                options.checkpoint ? "--checkpoint" : "--signature", to_string(format))
        .help("drop the option");
  }
  console.stage(fmt::format("reading the {} model", to_string(format)));
  const auto imported = [&](Graph (*importer)(const Path&, const ImportOptions&, Diagnostics&)) {
    return finished("import", importer(path, options, console.diagnostics), console);
  };
  switch (format) {
    case Format::onnx:
      return imported(import_onnx);
    case Format::tflite:
      return imported(import_tflite);
    case Format::tensorflow:
      return imported(import_tensorflow);
    case Format::keras:
      return imported(import_keras);
  }
  throw internal_error("a format has no importer");
}

report::Report prepare(const Request& request, CustomOps custom_ops, Console& console) {
  require_calibration_for_its_options(request.quantize);
  const Format format = detect_format(request.model.path);
  report::Report model{.name = request.code.name.empty() ? default_name(request.model.path) : request.code.name,
                       .format = std::string(to_string(format)),
                       .graph = optimized_model(request.model, format, custom_ops, console)};
  if (!request.quantize.calibration.empty()) calibrate(model, request.quantize, console);
  return model;
}

Graph graph_for_tflm(const Graph& graph, const CodeRequest& request, Console& console) {
  return graph_for_emitter(graph, request, /*lookup_tables=*/false, console);
}

Graph graph_for_c(const Graph& graph, const CodeRequest& request, Console& console) {
  return graph_for_emitter(graph, request, /*lookup_tables=*/true, console);
}

report::Code generate_c(const Graph& graph, const std::string& name, const CodeRequest& request, Console& console) {
  const codegen::Target* target = codegen::find_target(request.target);
  if (target == nullptr) throw error("bad-option", "there is no target \"{}\"", request.target);
  console.stage(fmt::format("generating C for {}", request.target));
  return {request.target, request.goal,
          codegen::emit(graph, {.name = name,
                                .target = *target,
                                .goal = goal_named(request.goal),
                                .ram_budget = request.ram_budget,
                                .flash_budget = request.flash_budget,
                                .timing_hooks = request.timing_hooks,
                                .self_test = request.self_test})};
}

data::Samples open_data(const Graph& graph, const std::vector<std::string>& arguments, std::string_view option,
                        const QuantizeRequest& request, Console& console) {
  const data::DataOptions options{
      .mean = request.mean, .deviation = request.deviation, .require_finite = option != "--input"};
  data::Samples samples = data::open_samples(graph, arguments, option, options, console.diagnostics);
  console.diagnostics.stop_on_errors();
  return samples;
}

}  // namespace firn::driver
