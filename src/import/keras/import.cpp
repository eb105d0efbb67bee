#include "import/keras/import.h"

#include <algorithm>
#include <charconv>

#include "import/keras/convert.h"
#include "import/keras/weights.h"

namespace firn {
namespace keras {
namespace {

/// The tensors that --inputs or --outputs names: "layer", or "layer:K" for a further result.
std::vector<TensorRef> named_tensors(const Layer& model, std::string_view option,
                                     const std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const Layer& layer : model.children) known.push_back(layer.name);
  std::vector<TensorRef> tensors;
  for (const std::string& name : names) {
    TensorRef tensor;
    const size_t colon = name.rfind(':');
    const char* end = name.data() + name.size();
    const bool has_index =
        colon != std::string::npos && std::from_chars(&name[colon + 1], end, tensor.result).ptr == end;
    tensor.layer = std::ranges::find(known, has_index ? name.substr(0, colon) : name) - known.begin();
    if (tensor.layer == known.size()) throw unknown_name(option, name, known);
    if (model.children[tensor.layer].calls.size() > 1) {
      throw error("bad-option", "{} names \"{}\", which the model calls several times", option, name)
          .help("name a layer before or after it");
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

std::optional<Shape> declared_input_shape(const Layer& input) {
  const Config& sizes = input.config[input.config.has("batch_shape") ? "batch_shape" : "batch_input_shape"];
  if (sizes.is_null()) return std::nullopt;
  Shape shape;
  for (const Config& size : sizes.list()) shape.push_back(size.integer_or(kUnknownSize));
  return shape;
}

class ModelImport {
 public:
  ModelImport(const Layer& model, Version version, const std::string& file, const ImportOptions& options,
              Diagnostics& diagnostics)
      : model_(model),
        options_(options),
        binder_(options),
        conversion_{builder_, diagnostics, version, file, options.note_sample_rate} {}

  Graph run() {
    const auto inputs = options_.inputs.empty() ? model_.inputs : named_tensors(model_, "--inputs", options_.inputs);
    const auto outputs =
        options_.outputs.empty() ? model_.outputs : named_tensors(model_, "--outputs", options_.outputs);
    if (outputs.empty()) throw error("bad-model", "the model has no outputs");
    const Signals results = convert(inputs, outputs);
    binder_.report_unmatched(conversion_.diagnostics);
    conversion_.diagnostics.stop_on_errors();

    std::map<std::string, int> uses;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = model_.children[outputs[i].layer].name;
      const int earlier = uses[name]++;
      builder_.output(earlier == 0 ? name : fmt::format("{}_{}", name, earlier), results[i].value);
    }
    return builder_.finish();
  }

 private:
  Signals convert(const std::vector<TensorRef>& inputs, const std::vector<TensorRef>& outputs) {
    std::map<size_t, Signal> given;
    bool all_bound = true;
    for (const TensorRef& input : inputs) {
      all_bound &= conversion_.diagnostics.attempt([&] { given[input.layer] = bind_input(input); });
    }
    if (!all_bound) throw AlreadyReported();
    return convert_model(conversion_, model_, given, outputs);
  }

  /// An unsupported type is reported, and int32 stands in for it, so that the layers' problems are found as well.
  DType input_dtype(const Layer& layer) {
    try {
      return parse_dtype(layer.config["dtype"]);
    } catch (Diagnostic& problem) {
      conversion_.diagnostics.add(problem.at(layer.origin()));
      return DType::i32;
    }
  }

  Value bind_input(const TensorRef& tensor) {
    const Layer& layer = model_.children[tensor.layer];
    DType dtype = DType::f32;
    std::optional<Shape> declared;
    if (tensor.result != 0) throw error("bad-option", "--inputs can cut only at a layer's first result");
    if (layer.role == Layer::Role::input) {
      dtype = input_dtype(layer);
      declared = declared_input_shape(layer);
      if (layer.config["sparse"].flag_or(false) || layer.config["ragged"].flag_or(false)) {
        throw error("unsupported", "sparse and ragged inputs are not supported").at(layer.origin());
      }
    } else if (const std::optional<Type> type = type_at_cut(tensor)) {
      dtype = type->dtype;
      if (!options_.shapes.contains(layer.name)) declared = type->shape;
    }
    if (const std::optional<Tensor> fixed = binder_.setting(layer.name, dtype, declared)) {
      return builder_.constant(*fixed);
    }
    return builder_.input(layer.name, {dtype, binder_.shape(layer.name, declared)});
  }

  /// The type of an inner tensor, if the layers before it can be converted.
  [[nodiscard]] std::optional<Type> type_at_cut(const TensorRef& tensor) const {
    const bool is_declared = std::ranges::find(model_.inputs, tensor.layer, &TensorRef::layer) != model_.inputs.end();
    if (is_declared) throw error("bad-model", "an input of the model is not an input layer");
    const ImportOptions none;
    Diagnostics ignored;
    try {
      ModelImport front(model_, conversion_.version, conversion_.file, none, ignored);
      return front.convert(model_.inputs, {tensor}).front().value.type();
    } catch (const AlreadyReported&) {
      return std::nullopt;
    }
  }

  const Layer& model_;
  const ImportOptions& options_;
  InputBinder binder_;
  Builder builder_;
  Conversion conversion_;
};

}  // namespace
}  // namespace keras

Graph import_keras(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  Diagnostics found;
  std::optional<Graph> graph;
  try {
    const keras::SavedFile file = keras::open_saved_file(path, options);
    keras::Layer model = keras::parse_model(file.model, file.version.is_keras3());
    keras::attach_weights(model, file);
    graph = keras::ModelImport(model, file.version, path.string(), options, found).run();
  } catch (Diagnostic& problem) {
    found.add(std::move(problem));
  } catch (const AlreadyReported&) {
    graph.reset();
  }
  for (Diagnostic diagnostic : found.all()) diagnostics.add(diagnostic.in(path.string()));
  if (!graph) throw AlreadyReported();
  return *graph;
}

}  // namespace firn
