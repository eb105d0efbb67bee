#include "import/keras/convert.h"

#include <algorithm>

#include "import/keras/layers/table.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::keras {
namespace {

Diagnostic unsupported_layer(const Layer& layer) {
  if (layer.class_name == "Lambda") {
    return error("unsupported", "the Lambda layer \"{}\" is Python code, which firn never runs", layer.name);
  }
  if (layer.role == Layer::Role::operation) {
    return error("unsupported", "the operation {} is not supported",
                 layer.config["function"].text_or(layer.class_name));
  }
  return error("unsupported", "the layer class {} is not supported", layer.class_name)
      .note(layer.role == Layer::Role::foreign ? "it is defined outside Keras, and its code is not in the file"
                                               : "firn knows Keras's common built-in layers, and no custom ones");
}

/// The Python that turns this very file into one that holds the layer's arithmetic.
std::string export_advice(const Conversion& conversion, const Layer& layer) {
  std::string arguments = layer.class_name == "Lambda" ? ", safe_mode=False" : "";
  if (layer.class_name != "Lambda" && layer.role != Layer::Role::operation) {
    arguments = fmt::format(R"(, custom_objects={{"{}": {}}})", layer.class_name,
                            layer.class_name.substr(layer.class_name.rfind('>') + 1));
  }
  return fmt::format(
      R"(in Python, run {}.models.load_model("{}", compile=False{}).export("folder"), and give firn that folder)",
      conversion.version.is_keras3() ? "keras" : "tf_keras", conversion.file, arguments);
}

/// Reports `layer` if it has no converter, and likewise the layers that it wraps. True if all have one.
bool check_supported(Conversion& conversion, const Layer& layer) {
  if (layer.role != Layer::Role::input && layer.role != Layer::Role::model && find_kind(layer) == nullptr) {
    if (conversion.refused.insert(&layer).second) {
      conversion.diagnostics.add(unsupported_layer(layer).at(layer.origin()).help(export_advice(conversion, layer)));
    }
    return false;
  }
  bool supported = true;
  for (const Layer& child : layer.children) supported &= check_supported(conversion, child);
  return supported;
}

Signals convert_nested_model(Call& call) {
  const Layer& model = call.layer;
  Signals inputs = call.inputs();
  if (inputs.size() != model.inputs.size()) {
    throw error("bad-model", "the nested model has {} inputs, but is given {}", model.inputs.size(), inputs.size());
  }
  const Value mask = call.mask();
  if (inputs.size() == 1) inputs[0].mask = mask;
  std::map<size_t, Signal> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // A model converts its arguments to the types of its inputs.
    const Config& dtype = model.children[model.inputs[i].layer].config["dtype"];
    const Value value = dtype.is_null() ? inputs[i].value : ops::cast(call.b, inputs[i].value, parse_dtype(dtype));
    given[model.inputs[i].layer] = {value, inputs[i].mask};
  }
  return convert_model(call.conversion, model, given, model.outputs);
}

Signals convert_known(Call& call) {
  const Layer& layer = call.layer;
  if (++call.conversion.calls > limits::kNodes) {
    throw error("limit", "the model calls layers more than {} times", with_commas(limits::kNodes))
        .help("use a smaller model");
  }
  if (layer.weight_problem) throw Diagnostic(*layer.weight_problem);
  if (layer.role == Layer::Role::input) return call.inputs();
  if (layer.role == Layer::Role::model) return convert_nested_model(call);
  if (layer.role == Layer::Role::layer) parse_dtype(layer.config["dtype"]);  // refuses Keras's quantized layers

  const LayerKind& kind = *find_kind(layer);
  Signals results = kind.convert(call);
  if (kind.masking == Masking::keeps) results.front().mask = call.mask();
  call.ignore({"mask"});
  return results;
}

class ModelWalk {
 public:
  ModelWalk(Conversion& conversion, const Layer& model, const std::map<size_t, Signal>& given)
      : conversion_(conversion), model_(model) {
    for (const auto& [layer, signal] : given) results_[{layer, 0}] = {signal};
  }

  void convert(const std::vector<TensorRef>& wanted) {
    for (const Key& key : in_order_of_execution(needed_calls(wanted))) {
      results_[key] = attempt(model_.children[key.first], site_of(key));
    }
  }

  /// Throws AlreadyReported if one of them could not be converted.
  [[nodiscard]] Signals signals(const std::vector<TensorRef>& tensors) const {
    Signals found;
    for (const TensorRef& tensor : tensors) {
      const Signals& results = results_.at({tensor.layer, tensor.call});
      if (results.empty()) throw AlreadyReported();
      if (tensor.result >= results.size()) {
        throw error("bad-model", "the model uses result {} of a layer that has {}", tensor.result, results.size())
            .at(model_.children[tensor.layer].origin());
      }
      found.push_back(results[tensor.result]);
    }
    return found;
  }

 private:
  using Key = std::pair<size_t, size_t>;  // a layer and one of its calls

  [[nodiscard]] const CallSite& site_of(const Key& key) const {
    const Layer& layer = model_.children[key.first];
    if (key.second >= layer.calls.size()) {
      throw error("bad-option", "the outputs depend on \"{}\", which is not among the inputs", layer.name)
          .help("add it to --inputs");
    }
    return layer.calls[key.second];
  }

  /// Each after those that it reads. The walk has its own stack, because models can be thousands of layers deep.
  [[nodiscard]] std::vector<Key> needed_calls(const std::vector<TensorRef>& wanted) const {
    std::vector<std::pair<Key, bool>> stack;
    const auto push = [&](const std::vector<TensorRef>& tensors) {
      for (size_t i = tensors.size(); i-- > 0;) stack.push_back({{tensors[i].layer, tensors[i].call}, false});
    };
    std::vector<Key> order;
    std::map<Key, bool> is_done;
    for (push(wanted); !stack.empty();) {
      const auto [key, arguments_done] = stack.back();
      stack.pop_back();
      if (results_.contains(key)) continue;
      const auto [state, is_new] = is_done.emplace(key, false);
      if (arguments_done) {
        state->second = true;
        order.push_back(key);
      } else if (is_new) {
        stack.emplace_back(key, true);
        push(site_of(key).tensors);
      } else if (!state->second) {
        throw error("bad-model", "the layer depends on its own result").at(model_.children[key.first].origin());
      }
    }
    return order;
  }

  /// Keras runs the calls farthest from the outputs first, which decides who sees a mask before it is stripped.
  /// Among equals it goes by when a walk back from the outputs first meets them.
  [[nodiscard]] std::vector<Key> in_order_of_execution(std::vector<Key> calls) const {
    std::map<Key, std::pair<int64_t, size_t>> ranks;  // minus the distance, and the time of meeting
    const auto rank_of = [&](const Key& key) -> auto& { return ranks.try_emplace(key, 0, ranks.size()).first->second; };
    for (size_t i = calls.size(); i-- > 0;) {
      const int64_t before = rank_of(calls[i]).first - 1;
      for (const TensorRef& tensor : site_of(calls[i]).tensors) {
        int64_t& level = rank_of({tensor.layer, tensor.call}).first;
        level = std::min(level, before);
      }
    }
    std::ranges::sort(calls, {}, [&](const Key& key) { return ranks.at(key); });
    return calls;
  }

  Signals attempt(const Layer& layer, const CallSite& site) {
    try {
      if (!check_supported(conversion_, layer)) return {};
      return convert_call(conversion_, layer, site, signals(site.tensors));
    } catch (const AlreadyReported&) {
      if (conversion_.calls > limits::kNodes) throw;
      return {};
    }
  }

  Conversion& conversion_;
  const Layer& model_;
  std::map<Key, Signals> results_;  // empty after an error
};

}  // namespace

Signals convert_call(Conversion& conversion, const Layer& layer, const CallSite& site, Signals tensors) {
  const Origin outer = conversion.builder.origin();
  conversion.builder.set_origin(layer.origin());
  try {
    Call call(conversion, layer, site, std::move(tensors));
    // Keras 2 hands the argument on to inner layers. In Keras 3, predict() overrides it.
    const bool was_training = conversion.in_training;
    if (!call.is_keras3()) conversion.in_training = call.keyword("training").flag_or(was_training);
    Signals results = convert_known(call);
    conversion.in_training = was_training;
    call.check_all_read();
    conversion.builder.set_origin(outer);
    return results;
  } catch (Diagnostic& problem) {
    if (conversion.refused.insert(&layer).second) conversion.diagnostics.add(problem.at(layer.origin()));
    throw AlreadyReported();
  }
}

Signals convert_call(Conversion& conversion, const Layer& layer, const Signals& inputs) {
  CallSite site{.positional = {{.kind = Config::Kind::list}}};
  for (size_t i = 0; i < inputs.size(); ++i) site.positional[0].items.push_back(Config::tensor_at(i));
  return convert_call(conversion, layer, site, inputs);
}

Signals convert_model(Conversion& conversion, const Layer& model, const std::map<size_t, Signal>& given,
                      const std::vector<TensorRef>& wanted) {
  ModelWalk walk(conversion, model, given);
  walk.convert(wanted);
  return walk.signals(wanted);
}

}  // namespace firn::keras
