// Convolutions. All take (input [N, H, W, C], filter, bias [O]); the filter and the bias are constants.
// In integers the filter is symmetric int8, and the bias int32 (int64 for int16 input) in units of
// input scale x filter scale, whatever its own type says. Padding is real zero.
#pragma once

#include "ir/op.h"
#include "ops/activation.h"
#include "ops/window.h"

namespace firn::ops {

/// The filter is [O, KH, KW, C / groups].
struct Conv {
  static constexpr std::string_view kName = "conv";
  static constexpr Traits kTraits{.reach = Reach::image, .weighted = true};

  Window window;
  int64_t groups = 1;
  Activation activation = Activation::none;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] auto parts() const { return std::tuple(&Conv::window, &Conv::activation); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  [[nodiscard]] bool rescales() const { return true; }
};

/// The filter is [1, KH, KW, O]. Output channel o reads input channel o / (O / C).
struct DepthwiseConv {
  static constexpr std::string_view kName = "depthwise_conv";
  static constexpr Traits kTraits{.reach = Reach::image, .weighted = true};

  Window window;
  Activation activation = Activation::none;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] auto parts() const { return std::tuple(&DepthwiseConv::window, &DepthwiseConv::activation); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  [[nodiscard]] bool rescales() const { return true; }
};

/// The filter is [O, KH, KW, C]; tap t of input cell i adds to output cell i * stride - pad_before + t.
/// The output size is (input - 1) * stride + size - pad_before - pad_after. A negative pad_after adds cells that
/// hold the bias alone. Dilation is 1.
struct TransposeConv {
  static constexpr std::string_view kName = "transpose_conv";
  static constexpr Traits kTraits{.reach = Reach::image, .weighted = true};

  Window window;
  Activation activation = Activation::none;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] auto parts() const { return std::tuple(&TransposeConv::activation); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] int64_t macs(Types inputs, Types outputs) const;
  [[nodiscard]] bool rescales() const { return true; }
};

}  // namespace firn::ops
