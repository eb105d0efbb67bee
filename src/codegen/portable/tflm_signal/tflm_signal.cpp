// The kernels of ops/tflm_signal.h.
#include "ops/tflm_signal.h"

#include <algorithm>

#include "codegen/portable/generic/generic.h"

namespace firn::codegen {
namespace {

namespace signal_ops = ops::tflm_signal;

/// `arguments` may start with tables, which it adds to the module.
Kernel signal_kernel(const Node& node, std::string_view file, int64_t bytes, int64_t cycles,
                     const std::function<std::string(Module&)>& arguments, const Bindings& macros = {}) {
  const auto define = [=](Module& module) {
    const std::string function = module.function(fmt::format("portable/tflm_signal/{}.c", file), macros, bytes);
    return fmt::format("{}({})", function, arguments(module));
  };
  return {
      .name = std::string(node.op.name()), .define = define, .stack_bytes = 192, .cycles = cycles, .code_bytes = bytes};
}

Kernel signal_kernel(const Node& node, std::string_view file, int64_t bytes, int64_t cycles,
                     const std::string& arguments, const Bindings& macros = {}) {
  return signal_kernel(node, file, bytes, cycles, [arguments](Module&) { return arguments; }, macros);
}

Kernel signal_fft_kernel(const Node& node, const signal_ops::Fft& op) {
  const DType dtype = node.output().dtype();
  const signal_ops::Fft::Plan plan = op.plan(dtype);
  const int64_t width = node.inputs[0].size(-1);
  const int64_t rows = node.inputs[0].type().count() / width;
  const auto has_radix = [&](int64_t radix) { return std::ranges::count(plan.radices, radix) != 0 ? 1 : 0; };
  const Bindings macros = {{"FIRN_T", c_type(dtype)},
                           {"FIRN_SUM", dtype == DType::f32   ? "float"
                                        : dtype == DType::i16 ? "uint32_t"
                                                              : "uint64_t"},
                           {"FIRN_FRACTION_BITS", dtype == DType::f32 ? 0 : 8 * size_of(dtype) - 1},
                           {"FIRN_POINTS", op.length / 2},
                           {"FIRN_HAS_RADIX_2", has_radix(2)},
                           {"FIRN_INVERSE", op.inverse ? 1 : 0}};
  const auto arguments = [=](Module& module) {
    const std::string places = module.array(DType::i16, plan.places);
    const std::string twiddles = module.array(plan.twiddles);
    return fmt::format("{}, {}, {}, $in0, $out0, {}, {}", places, twiddles, module.array(plan.split_twiddles), rows,
                       width);
  };
  const int64_t bytes = (550 + 200 * has_radix(2) + 400 * has_radix(3) + 600 * has_radix(4) + 1000 * has_radix(5)) *
                        (dtype == DType::i32 ? 2 : 1);
  Kernel kernel =
      signal_kernel(node, "fft", bytes, 20 * rows * op.length * (std::ssize(plan.radices) + 1), arguments, macros);
  kernel.stack_bytes = 512;
  return kernel;
}

Kernel subtract_noise_kernel(const Node& node, const signal_ops::SubtractNoise& op, int64_t count) {
  const auto arguments = [op, count](Module& module) {
    const std::string weights =
        module.array(DType::u32, {op.new_weights[0], op.old_weights[0], op.new_weights[1], op.old_weights[1]});
    return fmt::format("{}, $in0, $in1, $out0, $out1, {}", weights, count);
  };
  return signal_kernel(node, "subtract_noise", 130, 35 * count, arguments,
                       {{"FIRN_ESTIMATE_BITS", op.estimate_bits},
                        {"FIRN_WEIGHT_BITS", op.weight_bits},
                        {"FIRN_LEAST_SHARE", op.least_share},
                        {"FIRN_CLAMPS", op.clamps ? 1 : 0}});
}

}  // namespace

std::optional<Kernel> select_tflm_signal(const Node& node, const Context& /*context*/) {
  const int64_t count = node.output().type().count();
  if (const auto* op = node.op.as<signal_ops::Fft>()) return signal_fft_kernel(node, *op);
  if (const auto* op = node.op.as<signal_ops::SubtractNoise>()) return subtract_noise_kernel(node, *op, count);
  if (const auto* op = node.op.as<signal_ops::Window>()) {
    return signal_kernel(node, "window", 80, 12 * count,
                         fmt::format("$in0, $in1, $out0, {}, {}, {}", count, node.inputs[1].size(0), op->shift));
  }
  if (node.op.as<signal_ops::AutoScale>() != nullptr) {
    return signal_kernel(node, "auto_scale", 110, 20 * count, fmt::format("$in0, $out0, $out1, {}", count));
  }
  if (const auto* op = node.op.as<signal_ops::Energy>()) {
    return signal_kernel(node, "energy", 80, 12 * count,
                         fmt::format("$in0, $out0, {}, {}, {}", op->first, op->end, count));
  }
  if (node.op.as<signal_ops::FilterBank>() != nullptr) {
    return signal_kernel(node, "filter_bank", 200, 22 * node.inputs[1].size(0),
                         fmt::format("$in0, $in1, $in2, $in3, $in4, $in5, $out0, {}", count));
  }
  if (node.op.as<signal_ops::SquareRoot>() != nullptr) {
    return signal_kernel(node, "square_root", 150, 300 * count, fmt::format("$in0, $in1, $out0, {}", count));
  }
  if (const auto* op = node.op.as<signal_ops::Pcan>()) {
    return signal_kernel(node, "pcan", 150, 45 * count, fmt::format("$in0, $in1, $in2, $out0, {}", count),
                         {{"FIRN_SHIFT", op->shift}});
  }
  if (const auto* op = node.op.as<signal_ops::Log>()) {
    return signal_kernel(node, "log", 170, 45 * count, [op, count](Module& module) {
      return fmt::format("{}, $in0, $out0, {}, {}, {}", module.array(DType::i16, signal_ops::Log::corrections()), count,
                         op->shift, op->scale);
    });
  }
  return std::nullopt;
}

}  // namespace firn::codegen
