// ONNX's spatial operators are channels-first, and the IR's channels-last.
#pragma once

#include "ir/graph.h"

namespace firn::onnx {

/// A spatial operator whose image and result are [N, C, H, W]. Its filter keeps the IR's layout.
struct ChannelsFirst {
  static constexpr std::string_view kName = "channels_first";

  Op op;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Wraps every spatial operator in ChannelsFirst, and cancels the transposes between them.
Graph with_channels_first(const Graph& graph);

Tensor transposed(const Tensor& tensor, const Axes& permutation);

}  // namespace firn::onnx
