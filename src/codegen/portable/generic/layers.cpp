// Convolutions, dense layers and pools of any element type. For int8, the tuned families are cheaper.
#include <algorithm>

#include "codegen/portable/generic/accumulation.h"
#include "codegen/portable/generic/generic.h"
#include "ops/convolution.h"
#include "ops/matrix.h"
#include "ops/pool.h"

namespace firn::codegen {
namespace {

/// As FIRN_FORM in conv.c.
enum class ConvForm : uint8_t { pointwise, adjoining, spaced, transposed };

/// What firn_generic_layer describes.
struct GenericLayer {
  const Node* node = nullptr;
  ops::Window window;
  ops::Activation activation = ops::Activation::none;
  int64_t groups = 1;
  ConvForm form = ConvForm::adjoining;

  [[nodiscard]] const Type& input() const { return node->inputs[0].type(); }
  [[nodiscard]] const Type& output() const { return node->output().type(); }
  [[nodiscard]] const Tensor& weights() const { return *node->inputs[1].constant(); }
  [[nodiscard]] const Tensor& bias() const { return *node->inputs[2].constant(); }
  [[nodiscard]] int64_t group_outputs() const { return output().shape.back() / groups; }
};

bool has_constant_weights(const Node& node) {
  return node.inputs[1].constant() != nullptr && node.inputs[2].constant() != nullptr;
}

std::optional<GenericLayer> generic_conv_layer(const Node& node) {
  if (const auto* dense = node.op.as<ops::Dense>())
    return GenericLayer{&node, {}, dense->activation, 1, ConvForm::pointwise};
  if (const auto* conv = node.op.as<ops::TransposeConv>()) {
    return GenericLayer{&node, conv->window, conv->activation, 1, ConvForm::transposed};
  }
  const auto* conv = node.op.as<ops::Conv>();
  if (conv == nullptr) return std::nullopt;
  const ConvForm form = conv->groups > 1 || conv->window.x.dilation > 1 ? ConvForm::spaced
                        : conv->window == ops::Window{}                 ? ConvForm::pointwise
                                                                        : ConvForm::adjoining;
  return GenericLayer{&node, conv->window, conv->activation, conv->groups, form};
}

/// Four channels at a time, unless filling up the last four would waste much.
int64_t lanes_for(int64_t channels) {
  if (channels % 4 == 0 || channels > 32) return 4;
  return channels % 2 == 0 || channels > 8 ? 2 : 1;
}

/// From [groups * outputs, depth] to [groups, blocks, depth, lanes], with zeros in the spare lanes.
Tensor interleaved_weights(const GenericLayer& layer, int64_t lanes) {
  const Tensor& weights = layer.weights();
  const int64_t outputs = layer.group_outputs();
  const int64_t blocks = (outputs + lanes - 1) / lanes;
  const int64_t depth = weights.count() / weights.shape()[0];
  const int64_t size = size_of(weights.dtype());
  Tensor packed(Type{weights.dtype(), {layer.groups * blocks * depth * lanes}});
  char* target = packed.mutable_bytes().data();
  const char* source = weights.bytes().data();
  for (int64_t channel = 0; channel < weights.shape()[0]; ++channel) {
    const int64_t block = channel / outputs * blocks + channel % outputs / lanes;
    for (int64_t k = 0; k < depth; ++k, source += size) {
      std::copy_n(source, size, target + ((block * depth + k) * lanes + channel % outputs % lanes) * size);
    }
  }
  return packed;
}

/// Whether no input can make a sum of products overflow 32 bits. The weights are known, and most are small.
bool sums_fit_int32(const GenericLayer& layer) {
  const std::span<const int8_t> weights = layer.weights().data<int8_t>();
  const int64_t channels = layer.output().shape.back();
  const int64_t depth = std::ssize(weights) / channels;
  const bool channels_last = layer.node->op.as<ops::DepthwiseConv>() != nullptr;
  std::vector<int64_t> totals(channels);
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    totals[channels_last ? i % channels : i / depth] += std::abs(weights[i]);
  return std::ranges::max(totals) * (layer.input().dtype == DType::i8 ? 255 : 32768) <= INT32_MAX;
}

Bindings arithmetic_macros(const GenericLayer& layer, Module& module) {
  Bindings macros = {{"FIRN_IN", c_type(layer.input().dtype)},
                     {"FIRN_WEIGHT", c_type(layer.weights().dtype())},
                     {"FIRN_OUT", c_type(layer.output().dtype)}};
  if (layer.input().is_float()) {
    const Formula finish{
        limited_float_text("sum + ((const float*)layer->bias)[channel]", real_bounds(layer.activation)),
        Helpers::floats};
    macros.emplace_back("FIRN_FINISH", finish.in(module));
    return macros;
  }
  const std::string_view rescaling =
      layer.bias().dtype() == DType::i64
          ? "firn_rescale_long((uint64_t)sum + (uint64_t)((const int64_t*)layer->bias)[channel]"
          : "firn_rescale(firn_plus((int32_t)sum, ((const int32_t*)layer->bias)[channel])";
  const Formula finish{
      fmt::format("firn_clamp({}, layer->scales[2 * channel], layer->scales[2 * channel + 1]), "
                  "layer->low, layer->high) + layer->output_zero",
                  rescaling)};
  macros.insert(macros.end(), {{"FIRN_FACTOR", "int32_t"},
                               {"FIRN_SUM", sums_fit_int32(layer) ? "int32_t" : "int64_t"},
                               {"FIRN_LOAD", layer.input().dtype == DType::i8 ? "x - layer->input_zero" : "x"},
                               {"FIRN_FINISH", finish.in(module)}});
  return macros;
}

std::vector<int64_t> channel_scales(const GenericLayer& layer) {
  const Type& weights = layer.weights().type();
  const std::vector<ops::Multiplier> multipliers =
      layer.node->op.as<ops::Dense>() != nullptr
          ? ops::dense_multipliers(layer.input(), weights, layer.output())
          : ops::convolution_multipliers(layer.input(), weights, layer.output(), layer.output().shape.back());
  std::vector<int64_t> scales;
  for (const ops::Multiplier m : multipliers) {
    const auto [mantissa, shift] =
        layer.bias().dtype() == DType::i64 ? long_multiplier(m) : std::pair{m.mantissa, std::min(m.exponent, 31)};
    scales.insert(scales.end(), {mantissa, shift});
  }
  return scales;
}

/// Adds the layer's struct, and returns its address. A pool has no weights.
std::string describe_layer(const GenericLayer& layer, const Tensor* weights, Module& module) {
  const bool flat = layer.form == ConvForm::pointwise;
  const Shape in = flat ? Shape(3, 1) : layer.input().shape;
  const Shape out = flat ? Shape(3, 1) : layer.output().shape;
  const auto& [y, x] = layer.window;
  Bindings fields = {{"y.inputs", in[1]},
                     {"y.outputs", out[1]},
                     {"y.size", y.size},
                     {"y.stride", y.stride},
                     {"y.dilation", y.dilation},
                     {"y.pad", y.pad_before},
                     {"x.inputs", in[2]},
                     {"x.outputs", out[2]},
                     {"x.size", x.size},
                     {"x.stride", x.stride},
                     {"x.dilation", x.dilation},
                     {"x.pad", x.pad_before},
                     {"in_channels", layer.input().shape.back()},
                     {"out_channels", layer.output().shape.back()},
                     {"group_inputs", layer.input().shape.back() / layer.groups},
                     {"group_outputs", layer.group_outputs()}};
  if (weights != nullptr) {
    fields.emplace_back("weights", module.array(*weights));
    fields.emplace_back("bias", module.array(layer.bias()));
  }
  if (weights != nullptr && layer.input().is_quantized()) {
    const int32_t zero_point = layer.output().quant.zero_point();
    const auto [low, high] = stored_bounds(layer.activation, layer.output());
    fields.insert(fields.end(), {{"input_zero", layer.input().quant.zero_point()},
                                 {"output_zero", zero_point},
                                 {"low", low - int64_t{zero_point}},
                                 {"high", high - int64_t{zero_point}},
                                 {"scales", module.array(DType::i32, channel_scales(layer))}});
  }
  return "&" + module.object("firn_generic_layer", fields);
}

Rows rows_of_layer(const GenericLayer& layer) {
  return {layer.output().shape[1], layer.input().shape[1], layer.window.y, layer.input().shape[0]};
}

std::string layer_call(const GenericLayer& layer, const std::string& function, const std::string& description) {
  if (layer.form == ConvForm::pointwise) return fmt::format("{}({}, $in0, $out0, $count)", function, description);
  if (layer.form != ConvForm::transposed)
    return fmt::format("{}({}, $in0, $out0, $first, $end, $ring)", function, description);
  const Shape& in = layer.input().shape;
  return fmt::format(
      "for (int32_t image = 0; image < {}; ++image) {}({}, $in0 + image * {}, $out0 + image * {}, 0, {}, {})", in[0],
      function, description, layer.input().count() / in[0], layer.output().count() / in[0], layer.output().shape[1],
      in[1]);
}

int64_t layer_cycles(const GenericLayer& layer, const Context& context, int64_t per_mac) {
  const Features& features = context.features();
  if (layer.input().is_float() ? !features.fpu : !features.long_multiply)
    per_mac = layer.input().is_float() ? 150 : 3 * per_mac;
  return per_mac * layer.node->macs() + (features.long_multiply ? 60 : 150) * layer.output().count();
}

}  // namespace

std::optional<Kernel> select_generic_conv(const Node& node, const Context& context) {
  const std::optional<GenericLayer> found = generic_conv_layer(node);
  if (!found || !has_constant_weights(node)) return std::nullopt;
  const GenericLayer layer = *found;
  const int64_t pixels = layer.output().count() / layer.output().shape.back();
  const int64_t width = layer.form == ConvForm::pointwise ? pixels : layer.output().shape[2];
  const bool wide = layer.input().is_float() && context.features().fpu && !context.save_flash && width >= 4 &&
                    layer.form != ConvForm::transposed;
  const auto define = [layer, wide](Module& module) {
    const int64_t lanes = lanes_for(layer.group_outputs());
    Bindings macros = arithmetic_macros(layer, module);
    macros.insert(macros.end(),
                  {{"FIRN_LANES", lanes}, {"FIRN_WIDE", wide ? 1 : 0}, {"FIRN_FORM", static_cast<int>(layer.form)}});
    const int64_t bytes = (layer.form == ConvForm::pointwise ? 210 : 780) + (wide ? 430 : 0);
    const std::string function = module.function("portable/generic/conv.c", macros, bytes);
    const Tensor weights = interleaved_weights(layer, lanes);
    return layer_call(layer, function, describe_layer(layer, &weights, module));
  };
  Kernel kernel{.name = "generic conv",
                .define = define,
                .stack_bytes = wide ? 400 : 352,
                .cycles = layer_cycles(layer, context, wide ? 4 : 7)};
  if (layer.form == ConvForm::pointwise) {
    kernel.access = Items{pixels};
    kernel.write_lead = wide ? 4 : 1;
  } else if (layer.form != ConvForm::transposed) {
    kernel.access = rows_of_layer(layer);
    kernel.write_lead = 1;
  }
  return kernel;
}

std::optional<Kernel> select_generic_depthwise(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::DepthwiseConv>();
  if (op == nullptr || !has_constant_weights(node)) return std::nullopt;
  const int64_t channels = node.inputs[0].size(3);
  const bool apart = channels == node.output().size(3);
  const GenericLayer layer{&node, op->window, op->activation, apart ? 1 : channels};
  const auto define = [layer, apart](Module& module) {
    Bindings macros = arithmetic_macros(layer, module);
    macros.emplace_back("FIRN_APART", apart ? 1 : 0);
    const std::string function = module.function("portable/generic/depthwise.c", macros, 1000);
    return layer_call(layer, function, describe_layer(layer, &layer.weights(), module));
  };
  return Kernel{.name = "generic depthwise",
                .define = define,
                .access = rows_of_layer(layer),
                .write_lead = 1,
                .stack_bytes = 328,
                .cycles = layer_cycles(layer, context, 12)};
}

std::optional<Kernel> select_generic_pool(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::Pool>();
  if (op == nullptr) return std::nullopt;
  const GenericLayer layer{&node, op->window, op->activation};
  const Type& input = layer.input();
  const int64_t cells = std::min(op->window.y.size, input.shape[1]) * std::min(op->window.x.size, input.shape[2]);
  const bool averages = op->kind == ops::Pool::Kind::average;
  Accumulation pool = accumulation_of(averages ? ops::Reduce::Kind::mean : ops::Reduce::Kind::max, input.dtype, cells);
  if (input.is_float()) {
    pool.finish = limited_float_text(averages ? "sum / (float)cells" : "sum", real_bounds(op->activation));
  } else {
    const auto [low, high] = stored_bounds(op->activation, input);
    pool.finish = fmt::format("firn_clamp((int32_t)({}), {}, {})",
                              averages ? "(sum > 0 ? sum + cells / 2 : sum - cells / 2) / cells" : "sum", low, high);
  }
  const auto define = [layer, pool](Module& module) {
    const std::string function = module.function("portable/generic/pool.c", pool.macros(*layer.node, module), 420);
    return layer_call(layer, function, describe_layer(layer, nullptr, module));
  };
  return Kernel{.name = "generic pool",
                .define = define,
                .access = rows_of_layer(layer),
                .write_lead = 1,
                .stack_bytes = 208,
                .cycles = layer.output().count() * (80 + cells * (12 + pool.combine.cycles_on(context)))};
}

}  // namespace firn::codegen
