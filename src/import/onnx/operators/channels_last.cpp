// What QONNX's conversion to channels-last, which hls4ml asks for, makes of three standard operators. They keep their
// attributes, but the channels of their data and of a convolution's weights come last.
#include "import/onnx/table.h"
#include "support/limits.h"

namespace firn::onnx_import {
namespace {

Value import_channels_last(Site& n) {
  const size_t moved = n.node.op_type() == "Conv" ? 2 : 1;
  for (size_t i = 0; i < moved; ++i) n.items[i].value = ops::move_axis(n.b, n.ranked(i, 2, limits::kRank), -1, 1);
  return ops::move_axis(n.b, find_operator("", n.node.op_type())->import(n).front().value, 1, -1);
}

}  // namespace

OperatorRows channels_last_operators() {
  static const std::vector<OperatorRow> rows = [] {
    std::vector<OperatorRow> found;
    for (const OperatorRows family : {convolution_operators(), normalization_operators(), pooling_operators()}) {
      for (const OperatorRow& row : family) {
        if (row.name == "Conv" || row.name == "BatchNormalization" || row.name == "MaxPool")
          found.push_back({row.name, row.since, row.inputs, row.attributes, import_channels_last});
      }
    }
    return found;
  }();
  return rows;
}

}  // namespace firn::onnx_import
