// Convolutions and dense layers in any arithmetic. For int8, the other families are cheaper.
#include <algorithm>

#include "codegen/drivers/drivers.h"
#include "codegen/portable/generic/formula.h"
#include "codegen/portable/generic/generic.h"
#include "codegen/portable/generic/window.h"
#include "ops/convolution.h"

namespace firn::codegen {
namespace {

/// As FIRN_FORM in conv.c.
enum class ConvForm : uint8_t { pointwise, adjoining, spaced, transposed };

ConvForm conv_form(const Product& layer) {
  if (layer.form == Product::Form::transposed) return ConvForm::transposed;
  if (layer.form != Product::Form::conv) return ConvForm::pointwise;
  return layer.groups > 1 || layer.window.x.dilation > 1 ? ConvForm::spaced : ConvForm::adjoining;
}

/// Four channels at a time, unless filling up the last four would waste much.
int64_t lanes_for(int64_t channels) {
  if (channels % 4 == 0 || channels > 32) return 4;
  return channels % 2 == 0 || channels > 8 ? 2 : 1;
}

/// By group, block of `lanes` channels, depth and lane, with zeros in the spare lanes.
std::string define_generic_weights(Module& module, const Product& layer, int bits, int64_t groups, int64_t lanes) {
  std::vector<float> reals;
  std::vector<int64_t> steps;
  const int64_t channels = layer.output_channels / groups;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t first = 0; first < channels; first += lanes) {
      for (int64_t i = 0; i < layer.depth() * lanes; ++i) {
        const int64_t channel = first + i % lanes < channels ? group * channels + first + i % lanes : INT32_MAX;
        bits == 32 ? reals.push_back(layer.float_weight(channel, i / lanes))
                   : steps.push_back(layer.weight(channel, i / lanes));
      }
    }
  }
  if (bits == 32) return module.array(Tensor::from_floats({std::ssize(reals)}, reals));
  const std::string bytes = narrow_weights(steps, bits);
  return module.array(Tensor::from_bytes({DType::i8, {std::ssize(bytes)}}, bytes));
}

/// Whether no input can make a sum of products overflow 32 bits. The inputs' zero point is taken off first.
bool centred_sums_fit(const Product& layer) { return layer.sums_fit(layer.input == DType::i8 ? 30 : 32, false); }

Bindings arithmetic_macros(const Product& layer, int bits, Module& module) {
  Bindings macros = {{"FIRN_IN", c_type(layer.input)},
                     {"FIRN_WEIGHT", bits == 32 ? "float" : "int8_t"},
                     {"FIRN_OUT", c_type(layer.output)}};
  if (layer.is_float()) {
    const std::string value = fmt::format("sum{} + ((const float*)layer->bias)[channel]",
                                          bits == 32 ? "" : " * ((const float*)layer->scales)[channel]");
    macros.emplace_back("FIRN_FINISH",
                        Formula{limited_float_text(value, real_bounds(layer.activation)), Helpers::floats}.in(module));
    return macros;
  }
  const Formula finish{fmt::format(
      "firn_clamp({0}, {1}[2 * channel], {1}[2 * channel + 1]), layer->low, layer->high) + layer->output_zero",
      layer.wide ? "firn_rescale_long((uint64_t)sum + (uint64_t)((const int64_t*)layer->bias)[channel]"
                 : "firn_rescale(firn_plus((int32_t)sum, ((const int32_t*)layer->bias)[channel])",
      "((const int32_t*)layer->scales)")};
  macros.insert(macros.end(), {{"FIRN_FACTOR", "int32_t"},
                               {"FIRN_SUM", centred_sums_fit(layer) ? "int32_t" : "int64_t"},
                               {"FIRN_LOAD", layer.input == DType::i8 ? "x - layer->input_zero" : "x"},
                               {"FIRN_FINISH", finish.in(module)}});
  return macros;
}

std::string define_channel_scales(Module& module, const Product& layer, int bits) {
  if (bits == 32) return "NULL";
  if (layer.is_float()) {
    std::vector<float> scales(layer.output_channels);
    for (int64_t channel = 0; channel < layer.output_channels; ++channel) {
      scales[channel] = layer.weights.quant().scale(channel);
    }
    return module.array(Tensor::from_floats({layer.output_channels}, scales));
  }
  std::vector<int64_t> scales;
  for (const ops::Multiplier m : layer.multipliers) {
    const auto [mantissa, shift] = layer.wide ? long_multiplier(m) : std::pair{m.mantissa, m.exponent};
    scales.insert(scales.end(), {mantissa, shift});
  }
  return module.array(DType::i32, scales);
}

/// Adds the layer's struct, and returns its name.
std::string define_generic_layer(Module& module, const Product& layer, int bits, int64_t groups, std::string weights) {
  Bindings fields = generic_window_fields(layer, groups);
  fields.insert(fields.end(), {{"input_zero", layer.input_zero},
                               {"output_zero", layer.output_zero},
                               {"low", layer.low - layer.output_zero},
                               {"high", layer.high - layer.output_zero},
                               {"weights", std::move(weights)},
                               {"bias", module.array(layer.bias)},
                               {"scales", define_channel_scales(module, layer, bits)}});
  return module.object("firn_generic_layer", fields);
}

std::string conv_call(const Product& layer, const std::string& function, const std::string& constants) {
  const ConvForm form = conv_form(layer);
  if (form == ConvForm::pointwise) return fmt::format("{}(&{}, $in0, $out0, $count)", function, constants);
  if (form != ConvForm::transposed)
    return fmt::format("{}(&{}, $in0, $out0, $first, $end, $ring)", function, constants);
  return fmt::format(
      "for (int32_t image = 0; image < {}; ++image) {}(&{}, $in0 + image * {}, $out0 + image * {}, 0, {}, {})",
      layer.images, function, constants, layer.input_height * layer.input_width * layer.input_channels,
      layer.output_height * layer.output_width * layer.output_channels, layer.output_height, layer.input_height);
}

int64_t generic_cycles(const Product& layer, const Features& features, int64_t per_mac) {
  if (layer.is_float() ? !features.fpu : !features.long_multiply) per_mac = layer.is_float() ? 150 : 3 * per_mac;
  const int64_t spread = layer.form == Product::Form::transposed ? layer.window.y.stride * layer.window.x.stride : 1;
  return layer.pixels() * layer.output_channels *
         (per_mac * layer.depth() / spread + (features.long_multiply ? 60 : 150));
}

Kernel generic_conv(const Product& layer, const Context& context) {
  const ConvForm form = conv_form(layer);
  const bool wide = layer.is_float() && context.features().fpu && !context.save_flash && layer.output_width >= 4 &&
                    form != ConvForm::transposed;
  const auto define = [layer, form, wide](Module& module) {
    const int64_t lanes = lanes_for(layer.group_channels());
    const int bits = std::max(layer.weight_bits(), lanes > 1 ? 4 : 8);
    Bindings macros = arithmetic_macros(layer, bits, module);
    macros.insert(macros.end(), {{"FIRN_LANES", lanes},
                                 {"FIRN_NIBBLES", bits == 4 ? 1 : 0},
                                 {"FIRN_WIDE", wide ? 1 : 0},
                                 {"FIRN_FORM", static_cast<int>(form)}});
    const int64_t bytes = (form == ConvForm::pointwise ? 210 : 780) + (wide ? 430 : 0);
    const std::string function = module.function("portable/generic/conv.c", macros, bytes);
    return conv_call(layer, function,
                     define_generic_layer(module, layer, bits, layer.groups,
                                          define_generic_weights(module, layer, bits, layer.groups, lanes)));
  };
  Kernel kernel{.name = "generic conv",
                .define = define,
                .stack_bytes = wide ? 400 : 352,
                .cycles = generic_cycles(layer, context.features(), wide ? 4 : 7)};
  if (form == ConvForm::pointwise) {
    kernel.access = Items{layer.pixels()};
    kernel.write_lead = wide ? 4 : 1;
  } else if (form != ConvForm::transposed) {
    kernel.access = rows_of(layer);
    kernel.write_lead = 1;
  }
  return kernel;
}

Kernel generic_depthwise(const Product& layer, const Context& context) {
  const auto define = [layer](Module& module) {
    const bool apart = layer.group_channels() == 1;
    const int bits = std::max(layer.weight_bits(), 8);
    Bindings macros = arithmetic_macros(layer, bits, module);
    macros.emplace_back("FIRN_APART", apart ? 1 : 0);
    const std::string function = module.function("portable/generic/depthwise.c", macros, 1000);
    return fmt::format("{}(&{}, $in0, $out0, $first, $end, $ring)", function,
                       define_generic_layer(module, layer, bits, apart ? 1 : layer.groups,
                                            define_generic_weights(module, layer, bits, 1, layer.output_channels)));
  };
  return {.name = "generic depthwise",
          .define = define,
          .access = rows_of(layer),
          .write_lead = 1,
          .stack_bytes = 328,
          .cycles = generic_cycles(layer, context.features(), 12)};
}

}  // namespace

std::vector<Kernel> generic_products(const Product& layer, const Context& context) {
  // One kernel for all the phases of a transposed convolution is smaller, and as fast.
  if (layer.form == Product::Form::matrices || layer.output_stride != layer.output_channels) return {};
  return {layer.form == Product::Form::depthwise ? generic_depthwise(layer, context) : generic_conv(layer, context)};
}

std::optional<Kernel> select_generic_transposed(const Node& node, const Context& context) {
  if (node.op.as<ops::TransposeConv>() == nullptr) return std::nullopt;
  const std::optional<Product> layer = Product::of(node);
  return layer ? std::optional(generic_conv(*layer, context)) : std::nullopt;
}

}  // namespace firn::codegen
