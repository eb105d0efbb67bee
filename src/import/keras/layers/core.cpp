// Dense layers, embeddings, masks, wrappers, and the layers that do nothing in inference.
#include <algorithm>

#include "import/keras/convert.h"
#include "import/keras/layers/shared.h"
#include "import/tensorflow/lone_node.h"

namespace firn::keras {
namespace {

Signals training_only_layer(Call& call) {
  call.ignore_all_options();
  if (call.is_training()) {
    call.conversion.diagnostics.add(
        warning("training-mode", "the model calls this layer with training=True; firn leaves its randomness out")
            .at(call.layer.origin()));
  }
  return call.inputs();
}

Signals identity_layer(Call& call) {
  Signals inputs = call.inputs();
  for (Signal& input : inputs) input.mask = call.is_keras3() ? input.mask : Value();
  return inputs;
}

/// Training keeps the kernel normalized, so in inference only the inner layer is left.
Signals spectral_normalization_layer(Call& call) {
  call.ignore({"power_iterations"});
  call.ignore_weights();
  if (call.layer.children.size() != 1) call.option("layer").expected("a layer");
  if (call.is_training()) throw call.unsupported("a call with training=True");
  return call.forward_to(call.layer.children.front());
}

/// Unlike dropout, these compute in float.
Signals augmentation_layer(Call& call) {
  training_only_layer(call);
  return {call.input()};
}

// These two are defined by keras.applications, for ConvNeXt.

Signals stochastic_depth_layer(Call& call) {
  call.required("drop_path_rate");
  return training_only_layer(call);
}

Signals layer_scale_layer(Call& call) {
  call.required("init_values");
  return {ops::mul(call.b, call.input(), call.weight({call.required("projection_dim").integer()}))};
}

Signals dense_layer(Call& call) {
  call.ignore({"lora_rank", "lora_alpha"});  // saved as part of the kernel
  const Value x = call.input();
  const int64_t units = call.required("units").integer();
  const Value kernel = ops::transpose(call.b, call.weight({x.size(-1), units}), {1, 0});
  return {activate(call, ops::dense(call.b, x, kernel, call.bias({units})))};
}

Signals einsum_dense_layer(Call& call) {
  call.ignore({"output_shape", "lora_rank", "lora_alpha"});
  const std::string& equation = call.required("equation").text();
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || comma > arrow) call.option("equation").expected("like \"ab,bc->ac\"");
  Value y = ops::einsum(call.b, equation, {call.input(), call.weight(Shape(arrow - comma - 1, -1))});

  if (const Config& bias_axes = call.option("bias_axes"); !bias_axes.is_null()) {
    // The bias has the result's axes from the first that it names, with size 1 along the others.
    const std::string result = equation.substr(arrow + 2);
    const size_t first = result.find_first_of(bias_axes.text());
    if (first == std::string::npos) bias_axes.expected("axes of the result");
    std::string letters = result.substr(first);
    std::erase(letters, '.');
    Value bias = call.weight(Shape(letters.size(), -1));
    if (result.ends_with("...")) {
      while (bias.rank() < y.rank() - static_cast<int64_t>(first)) bias = ops::unsqueeze(call.b, bias, {-1});
    }
    y = ops::add(call.b, y, bias);
  }
  return {activate(call, y)};
}

WeightCount einsum_dense_weights(const Config& config) { return {config["bias_axes"].is_null() ? 1U : 2U}; }

Signals embedding_layer(Call& call) {
  call.ignore({"input_length", "lora_rank", "lora_alpha"});
  const Value given = call.only_input().value;
  const Value indices = given.dtype() == DType::i64 ? given : ops::cast(call.b, given, DType::i32);
  const Value table = call.weight({call.required("input_dim").integer(), call.required("output_dim").integer()});
  const bool masks = call.option("mask_zero").flag_or(false);
  return {{ops::gather(call.b, table, indices, 0),
           masks ? ops::binary(call.b, BinaryKind::not_equal, given, 0.0) : Value()}};
}

Signals masking_layer(Call& call) {
  const Value x = call.input();
  const double ignored = call.option("mask_value").number_or(0);
  const Value differs = ops::binary(call.b, BinaryKind::not_equal, x, ignored);
  const Value mask = ops::reduce(call.b, ReduceKind::max, differs, {-1}, false);
  return {{ignored == 0 ? x : where_unmasked(call.b, mask, x, 0), mask}};
}

/// A number, or one for each channel.
Value rescaling_term(Call& call, std::string_view name, double fallback) {
  const Config& given = call.option(name);
  return given.is_null() ? ops::filled(call.b, {}, fallback) : ops::cast(call.b, call.tensor(given), DType::f32);
}

Signals rescaling_layer(Call& call) {
  const Value scaled = ops::mul(call.b, call.input(), rescaling_term(call, "scale", 1));
  const Value offset = rescaling_term(call, "offset", 0);
  const bool shifts = offset.rank() > 0 || ops::require_constant(offset, "offset").to_floats()[0] != 0;
  return {{shifts ? ops::add(call.b, scaled, offset) : scaled, call.is_keras3() ? call.mask() : Value()}};
}

/// Code between layers in TensorFlow 2.3 and earlier: one node, with its constant inputs by position.
Signals tensorflow_node_layer(Call& call) {
  const Config& node = call.required("node_def");
  const Config& constants = call.option("constants");
  const Signals given = call.inputs();
  Values inputs;
  auto next = given.begin();
  while (inputs.size() < given.size() + constants.items.size()) {
    const Config& constant = constants[std::to_string(inputs.size())];
    if (constant.is_null() && next == given.end()) constants.expected("inputs of the node");
    inputs.push_back(constant.is_null() ? (next++)->value : call.tensor(constant));
    if (constant.is_list() && constant.items.empty()) inputs.back() = ops::cast(call.b, inputs.back(), DType::i32);
  }
  std::map<std::string, std::string> attributes;
  for (const Config& attribute : node["attr"].items) attributes[attribute.key] = to_json(attribute);
  try {
    const Values results = tensorflow::import_lone_node(call.b, node["op"].text(), attributes, inputs);
    return {results.begin(), results.end()};
  } catch (Diagnostic& problem) {
    throw problem.code == "unsupported" ? problem.help(std::string(kExportAdvice)) : std::move(problem);
  }
}

/// Runs the inner layer on all steps at once, as a larger batch.
Signals time_distributed_layer(Call& call) {
  Builder& b = call.b;
  Signals inputs = call.inputs();
  const Value mask = call.mask();
  if (call.layer.children.size() != 1 || inputs.empty()) call.option("layer").expected("a layer with an input");
  const Layer& inner = call.layer.children.front();
  const Shape steps = {inputs[0].value.size(0), inputs[0].value.size(1)};
  const auto with_leading = [&](Value x, size_t count, const Shape& leading) {
    if (x.shape().size() < count) throw error("bad-shape", "a tensor of shape {} has no steps", to_string(x.shape()));
    Shape shape = leading;
    shape.insert(shape.end(), x.shape().begin() + static_cast<ptrdiff_t>(count), x.shape().end());
    return ops::reshape(b, x, shape);
  };
  const Value kept_mask = call.conversion.version.sequence_layers_keep_masks() ? mask : Value();
  if (inner.class_name == "Dense") return {{convert_call(call.conversion, inner, inputs).front().value, kept_mask}};

  inputs[0].mask = mask;
  for (Signal& input : inputs) {
    const bool masks_inside = input.mask && input.mask.rank() > 2;
    input = {with_leading(input.value, 2, {steps[0] * steps[1]}),
             masks_inside ? with_leading(input.mask, 2, {steps[0] * steps[1]}) : Value()};
  }
  Signals results = convert_call(call.conversion, inner, inputs);
  for (Signal& result : results) {
    Value result_mask = kept_mask;
    if (!call.is_keras3() && result.mask) {
      result_mask = with_leading(result.mask, 1, steps);
    } else if (!call.is_keras3() && mask && mask.rank() > 2) {
      result_mask = ops::reduce(b, ReduceKind::max, ops::reshape(b, mask, {steps[0], steps[1], -1}), {2}, false);
    }
    result = {with_leading(result.value, 1, steps), result_mask};
  }
  return results;
}

}  // namespace

std::span<const LayerKind> core_layers() {
  static constexpr LayerKind kinds[] = {
      {"Dense", dense_layer, Masking::keeps, kernels_and_bias<1>},
      {"EinsumDense", einsum_dense_layer, Masking::own, einsum_dense_weights},
      {"Embedding", embedding_layer, Masking::own, kernels_and_bias<1, 0>},
      {"LayerScale", layer_scale_layer, Masking::own, kernels_and_bias<1, 0>},
      {"StochasticDepth", stochastic_depth_layer},
      {"Masking", masking_layer},
      {"Rescaling", rescaling_layer},
      {"TensorFlowOpLayer", tensorflow_node_layer},
      {"TimeDistributed", time_distributed_layer},
      {"Identity", identity_layer},
      {"SpectralNormalization", spectral_normalization_layer, Masking::own,
       [](const Config&) { return WeightCount{0, 1}; }},
      {"ActivityRegularization Dropout AlphaDropout GaussianDropout GaussianNoise SpatialDropout1D "
       "SpatialDropout2D SpatialDropout3D",
       training_only_layer},
      {"RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness RandomHeight "
       "RandomWidth RandomShear RandomHue RandomSaturation RandomSharpness RandomGrayscale RandomColorJitter "
       "RandomErasing RandomGaussianBlur RandomPerspective RandomInvert RandomPosterization RandomColorDegeneration "
       "RandomElasticTransform RandAugment AugMix",
       augmentation_layer},
  };
  return kinds;
}

}  // namespace firn::keras
