#include "pipeline/load.h"

#include <charconv>

#include "custom/registry.h"
#include "data/npy.h"
#include "import/common/batch.h"
#include "import/keras/import.h"
#include "import/onnx/import.h"
#include "import/pytorch/import.h"
#include "import/tensorflow/import.h"
#include "import/tflite/import.h"
#include "pipeline/stage.h"
#include "quantize/graphs.h"
#include "support/text.h"

namespace firn::pipeline {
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

}  // namespace

ImportOptions import_options(const Path& path, const LoadOptions& options, Observer& observer) {
  Diagnostics& diagnostics = observer.diagnostics;
  ImportOptions all = options.importer;
  all.note_file = std::bind_front(&Observer::input, &observer);
  observer.input(path);
  for (const char* part : {"config.json", "metadata.json", "model.weights.h5"})
    observer.input(path / part);  // of Keras
  for (const auto& setting : options.settings) {
    diagnostics.attempt([&] { all.settings[setting.first] = setting_value(setting.first, setting.second); });
    observer.input(setting.second);
  }
  if (!options.op_folders.empty()) {
    all.custom_ops = std::make_shared<custom::Registry>(custom::Registry::load(options.op_folders, diagnostics));
    for (const std::string& name : all.custom_ops->names()) {
      observer.input(all.custom_ops->find(name)->file);
      observer.input(all.custom_ops->find(name)->source.path);
    }
  }
  diagnostics.stop_on_errors();
  return all;
}

Graph import_graph(const Path& path, Format format, const ImportOptions& options, Observer& observer) {
  const bool has_stray_checkpoint = options.checkpoint && format != Format::keras;
  if (format != Format::tensorflow && (has_stray_checkpoint || options.signature)) {
    throw error("bad-option", "{} is for TensorFlow graphs, but this model's format is {}",
                has_stray_checkpoint ? "--checkpoint" : "--signature", to_string(format))
        .help("drop the option");
  }
  observer.stage(fmt::format("reading the {} model", to_string(format)));
  const auto imported = [&](Graph (*importer)(const Path&, const ImportOptions&, Diagnostics&)) {
    ImportOptions at_fixed_batch = options;
    at_fixed_batch.keeps_fixed_batch = true;
    const Graph graph = finished("import", importer(path, at_fixed_batch, observer.diagnostics), observer);
    return with_given_batch(graph, options);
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
    case Format::pytorch:
      return imported(import_pytorch);
  }
  throw internal_error("a format has no importer");
}

Model load(const Path& path, const LoadOptions& options, Observer& observer) {
  const Format format = detect_format(path);
  data::Expectations expected;
  ImportOptions importer = import_options(path, options, observer);
  importer.note_sample_rate = [&](int64_t rate) { expected.sample_rates.insert(rate); };
  std::vector<std::string> classes;
  importer.note_classes = [&](const std::vector<std::string>& names) { classes = names; };
  Graph graph = import_graph(path, format, importer, observer);
  expected.inputs = data::input_expectations(graph);

  observer.stage("optimizing");
  graph = passes::optimize(graph, {.channels_last_io = options.channels_last_io,
                                   .to_quantize = options.to_quantize,
                                   .observer = pass_observer(observer)});
  // The float islands of an integer .tflite are there on purpose, and must give the bytes that TFLM gives.
  if (format != Format::tflite || quantize::has_float_layers(graph)) {
    graph = finished("integerize", quantize::integerize(graph, observer.diagnostics), observer);
  }
  return {.name = options.name.empty() ? default_name(path) : options.name,
          .format = format,
          .graph = graph,
          .expected = expected,
          .classes = classes};
}

}  // namespace firn::pipeline
