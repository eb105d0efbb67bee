// Float products without an FPU, in plain C.
#include "codegen/drivers/drivers.h"
#include "codegen/scalar/scalar.h"

namespace firn::codegen::scalar {
namespace {

/// Adds the function and the firn_soft_layer, and returns their names.
std::pair<std::string, std::string> define_soft_float(Module& module, const Product& layer, bool long_multiply) {
  const auto [low, high] = ops::real_bounds(layer.activation);
  const bool constant = layer.form != Product::Form::matrices;
  const std::string function = module.function("scalar/soft_float.c",
                                               {{"FIRN_LONG_MULTIPLY", long_multiply ? 1 : 0},
                                                {"FIRN_DOWN", layer.channels_inner ? layer.output_channels : 1},
                                                {"FIRN_CLAMPS", layer.activation != ops::Activation::none ? 1 : 0}},
                                               400);
  return {function, module.object("firn_soft_layer", {{"weights", constant ? module.array(layer.weights) : "NULL"},
                                                      {"biases", constant ? module.array(layer.bias) : "NULL"},
                                                      {"depth", layer.depth()},
                                                      {"channels", layer.group_channels()},
                                                      {"output_stride", layer.output_stride},
                                                      {"across", layer.channels_inner ? 1 : layer.depth()},
                                                      {"low", low},
                                                      {"high", high}})};
}

Kernel soft_float_conv(const Product& layer, bool long_multiply, int64_t cycles) {
  const auto define = [long_multiply](Module& module, const Product& layer, Bindings& macros) {
    const auto [function, constants] = define_soft_float(module, layer, long_multiply);
    macros.insert(macros.end(), {{"FIRN_LAYER", "firn_soft_layer"},
                                 {"FIRN_TILE", 1},
                                 {"FIRN_PATCH", "((int8_t *)(scratch))"},
                                 {"FIRN_PUT", "firn_copy_floats((patch) + (at), from, count)"},
                                 {"FIRN_FILL", "firn_clear_floats((patch) + (at), count)"},
                                 {"FIRN_MULTIPLY", function + "(layer, (layer)->weights, group, (const float "
                                                              "*)(scratch), (float *)(void *)(output), pixels)"}});
    return constants;
  };
  const int64_t gathering = layer.groups * layer.pixels() * (60 + 8 * layer.depth());
  return conv_kernel(layer, {"soft float conv", cycles + gathering, define}, 1, 4 * layer.depth());
}

}  // namespace

std::optional<Kernel> soft_float_kernel(const Product& layer, const Context& context) {
  const bool matrices = layer.form == Product::Form::matrices;
  // Weights on a grid stay narrow in flash, in another kernel.
  if (!layer.is_float() || context.features().fpu || layer.weight_bits() < 32) return std::nullopt;
  const bool long_multiply = context.features().long_multiply;
  const int64_t cycles = layer.pixels() * layer.output_channels * (300 + (long_multiply ? 36 : 60) * layer.depth());
  constexpr int64_t kStackBytes = 352;
  if (layer.form == Product::Form::conv || layer.form == Product::Form::depthwise) {
    Kernel kernel = soft_float_conv(layer, long_multiply, cycles);
    kernel.stack_bytes = kStackBytes + 4 * layer.window.y.size;
    return kernel;
  }
  const auto define = [=](Module& module) {
    const auto [function, constants] = define_soft_float(module, layer, long_multiply);
    if (!matrices) return fmt::format("{0}(&{1}, {1}.weights, 0, $in0, $out0, $count)", function, constants);
    return fmt::format(
        "for (int32_t image = 0; image < $count; ++image) {}(&{}, $in1 + image * {}, 0, $in0 + image * {}, $out0 + "
        "image * {}, {})",
        function, constants, layer.depth() * layer.output_channels, layer.output_width * layer.depth(),
        layer.output_width * layer.output_channels, layer.output_width);
  };
  return Kernel{.name = matrices ? "soft float matmul" : "soft float pointwise",
                .define = define,
                .access = matrices ? Items{layer.images, {0, 1}} : Items{layer.pixels()},
                .write_lead = 1,
                .stack_bytes = kStackBytes,
                .cycles = cycles};
}

}  // namespace firn::codegen::scalar
