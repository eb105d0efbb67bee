#include "import/keras/model.h"

#include <algorithm>
#include <map>
#include <set>

#include "support/limits.h"

namespace firn::keras {
namespace {

/// [layer, call, result], in Keras 2 with the keyword arguments as a fourth item.
bool is_reference(const Config& config) {
  return config.is_list() && (config.items.size() == 3 || config.items.size() == 4) && config.items[0].is_text() &&
         config.items[1].is_number();
}

/// Connects the layers of one Functional model.
class Wiring {
 public:
  Wiring(Layer& model, const std::vector<Config>& entries, bool is_keras3) : model_(model), is_keras3_(is_keras3) {
    for (size_t i = 0; i < entries.size(); ++i) {
      const std::string& name = model.children[i].name;
      if (!indices_.emplace(name, i).second) throw error("bad-model", "two layers are called \"{}\"", name);
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      for (const Config& node : entries[i]["inbound_nodes"].items) model.children[i].calls.push_back(call_site(node));
    }
  }

  void connect(const Config& config) {
    collect_ports(config["input_layers"], model_.inputs);
    collect_ports(config["output_layers"], model_.outputs);
    std::vector<TensorRef*> references;
    for (TensorRef& output : model_.outputs) {
      // Keras 3 counts a nested model's own definition as its first call, but only here.
      if (is_keras3_ && model_.children[output.layer].class_name == "Functional" && output.call > 0) --output.call;
      references.push_back(&output);
    }
    for (TensorRef& input : model_.inputs) references.push_back(&input);
    for (Layer& layer : model_.children) {
      for (CallSite& call : layer.calls) {
        for (TensorRef& tensor : call.tensors) references.push_back(&tensor);
      }
    }
    renumber_calls(references);
  }

 private:
  [[nodiscard]] TensorRef reference(const Config& config) const {
    if (!is_reference(config)) config.expected("a layer's name and two indices");
    const auto layer = indices_.find(config.items[0].string);
    if (layer == indices_.end()) {
      throw error("bad-model", "the model refers to a layer \"{}\", which it does not have", config.items[0].string);
    }
    return {layer->second, static_cast<size_t>(config.items[1].integer()),
            static_cast<size_t>(config.items[2].integer())};
  }

  void collect_ports(const Config& config, std::vector<TensorRef>& ports) const {
    if (is_reference(config)) return ports.push_back(reference(config));
    for (const Config& item : config.items) collect_ports(item, ports);
  }

  /// `config` with its tensors moved to `call`.
  Config argument(const Config& config, CallSite& call) const {
    Config result{.kind = config.kind, .value = config.value, .string = config.string};
    if (is_reference(config) && config.items[0].string == "_CONSTANT_VALUE") {
      result = config.items[2];
    } else if (config.class_name() == "__keras_tensor__" || (!is_keras3_ && is_reference(config))) {
      result = Config::tensor_at(call.tensors.size());
      call.tensors.push_back(reference(config.is_map() ? config["config"]["keras_history"] : config));
    } else {
      for (const Config& item : config.items) result.items.push_back(argument(item, call));
    }
    result.key = config.key;
    return result;
  }

  [[nodiscard]] CallSite call_site(const Config& node) const {
    CallSite call;
    if (node["args"].is_list()) {
      for (const Config& item : node["args"].items) call.positional.push_back(argument(item, call));
      call.named = argument(node["kwargs"], call);
      return call;
    }
    // Keras 2 writes the first argument, and repeats the other arguments with each of its tensors.
    const bool is_wrapped = node.is_list() && node.items.size() == 1 && is_reference(node.items[0]);
    call.positional.push_back(argument(is_wrapped ? node.items[0] : node, call));
    const Config* first = &node;
    while (!is_reference(*first) && !first->items.empty()) first = &first->items.front();
    if (first->items.size() == 4) call.named = argument(first->items[3], call);
    return call;
  }

  void renumber_calls(const std::vector<TensorRef*>& references) const {
    // Keras 2 counts a nested model's own definition as a call if it has an input layer. Each listed call is used,
    // so the lowest number tells.
    std::set<size_t> counted_from_zero;
    for (const TensorRef* tensor : references) {
      if (tensor->call == 0) counted_from_zero.insert(tensor->layer);
    }
    for (TensorRef* tensor : references) {
      const Layer& layer = model_.children[tensor->layer];
      if (layer.role == Layer::Role::input || layer.calls.size() == 1) {
        tensor->call = 0;  // some versions also count the calls that other models made
        continue;
      }
      if (!is_keras3_ && layer.role == Layer::Role::model && !counted_from_zero.contains(tensor->layer)) --tensor->call;
      if (tensor->call >= layer.calls.size()) {
        throw error("bad-model", "the model uses a call of the layer that it does not list").at(layer.origin());
      }
    }
  }

  Layer& model_;
  bool is_keras3_;
  std::map<std::string, size_t> indices_;
};

/// Gives a Sequential model an input layer if it has none, and calls each layer on the one before.
void chain_layers(Layer& model, const Config& entry) {
  if (model.children.empty()) throw error("bad-model", "the model has no layers").at(model.origin());
  if (const Layer& first = model.children.front(); first.role != Layer::Role::input) {
    Layer input{.role = Layer::Role::input, .class_name = "InputLayer", .name = first.name + "_input"};
    input.config.kind = Config::Kind::map;
    Config shape = first.config["batch_input_shape"];
    if (shape.is_null()) shape = entry["config"]["build_input_shape"];
    if (shape.is_null()) shape = entry["build_config"]["input_shape"];
    shape.key = "batch_shape";
    input.config.items.push_back(shape);
    model.children.insert(model.children.begin(), std::move(input));
  }
  for (size_t i = 1; i < model.children.size(); ++i) {
    model.children[i].calls = {{.positional = {Config::tensor_at(0)}, .tensors = {{.layer = i - 1}}}};
  }
  model.inputs = {{.layer = 0}};
  model.outputs = {{.layer = model.children.size() - 1}};
}

Layer::Role role_of(const Config& entry, bool is_keras3) {
  const std::string class_name = entry["class_name"].text();
  const std::string& module = entry["module"].string;
  const std::string package = module.substr(0, module.find('.'));
  if (!package.empty() && package != "keras" && package != "tf_keras" && package != "tensorflow" &&
      package != "tensorflow_model_optimization" && package != "qkeras" && package != "HGQ") {
    return Layer::Role::foreign;
  }
  if (class_name == "InputLayer") return Layer::Role::input;
  if (class_name == "Sequential" || class_name == "Functional" || class_name == "Model") return Layer::Role::model;
  // A class of the user's own script has no module, and may be called like one of Keras's.
  if (entry.has("module") && module.empty() && entry["registered_name"].is_text()) return Layer::Role::foreign;
  if (is_keras3 && class_name == "Pipeline") return Layer::Role::model;
  if (class_name == "TFOpLambda" || class_name == "SlicingOpLambda") return Layer::Role::operation;
  if (!is_keras3 || module.find(".layers") != std::string::npos) return Layer::Role::layer;
  // Operations share names with layers (Add, Reshape), and .h5 records no module. Layers say whether they are
  // trainable, except for the spatial dropouts.
  const bool is_layer = entry["config"].has("trainable") || class_name.starts_with("SpatialDropout");
  return is_layer ? Layer::Role::layer : Layer::Role::operation;
}

Layer parse_layer(const Config& entry, bool is_keras3, int64_t depth) {
  if (depth > limits::kNesting) {
    throw error("limit", "models are nested more than {} deep", limits::kNesting).help("flatten the inner models");
  }
  const Config& config = entry["config"];
  Layer layer{.role = role_of(entry, is_keras3), .class_name = entry.class_name()};
  layer.name = entry["name"].text_or(config["name"].text_or(layer.class_name));
  layer.config.kind = Config::Kind::map;
  if (layer.role == Layer::Role::foreign) return layer;

  for (const Config& option : config.items) {
    // By key, "backward_layer" comes before "layer".
    const bool is_child = option.key == "layer" || option.key == "backward_layer" || option.key == "cell";
    if (is_child && option.is_map()) {
      layer.children.insert(layer.children.begin(), parse_layer(option, is_keras3, depth + 1));
    } else if (option.key == "cells") {
      for (const Config& cell : option.list()) layer.children.push_back(parse_layer(cell, is_keras3, depth + 1));
    } else if (layer.role != Layer::Role::model || option.key == "trainable") {
      layer.config.items.push_back(option);
    }
  }
  if (layer.class_name.ends_with("Bidirectional") && layer.children.size() == 1) {
    Layer backward = layer.children.front();
    const bool goes_backwards = !backward.config["go_backwards"].flag_or(false);
    backward.config.erase("go_backwards");
    backward.config.items.push_back({Config::Kind::flag, "go_backwards", goes_backwards ? 1.0 : 0.0});
    layer.children.push_back(std::move(backward));
  }
  if (layer.role != Layer::Role::model) return layer;

  // Before Keras 2.2.3, a Sequential model's configuration was the list of its layers.
  const std::vector<Config>& entries = config.is_list() ? config.items : config["layers"].list();
  for (const Config& child : entries) layer.children.push_back(parse_layer(child, is_keras3, depth + 1));
  if (layer.class_name == "Sequential" || layer.class_name == "Pipeline") {
    chain_layers(layer, entry);
  } else {
    Wiring(layer, entries, is_keras3).connect(config);
  }
  return layer;
}

}  // namespace

Layer parse_model(const Config& model, bool is_keras3) {
  Layer layer = parse_layer(model, is_keras3, 0);
  if (layer.role != Layer::Role::model) {
    throw error("unsupported", "the model is of the class {}, whose computation is Python code outside the file",
                layer.class_name)
        .help("export a SavedModel with model.export(\"folder\"), and give firn that folder");
  }
  return layer;
}

}  // namespace firn::keras
