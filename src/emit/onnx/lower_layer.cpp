#include <algorithm>

#include "emit/onnx/channels_first.h"
#include "emit/onnx/lower.h"
#include "ops/build.h"
#include "ops/sampling.h"

namespace firn::onnx {
namespace {

std::vector<AttributeProto> window_attributes(const ops::Window& window) {
  const auto& [y, x] = window;
  return {ints_attribute("kernel_shape", {y.size, x.size}), ints_attribute("strides", {y.stride, x.stride}),
          ints_attribute("pads", {y.pad_before, x.pad_before, std::max<int64_t>(y.pad_after, 0),
                                  std::max<int64_t>(x.pad_after, 0)})};
}

std::string write_conv(NodeWriter& out, const Node& node, const std::string& x, const ops::Conv& op,
                       const Axes& filter_order) {
  std::vector<AttributeProto> attributes = window_attributes(op.window);
  attributes.push_back(ints_attribute("dilations", {op.window.y.dilation, op.window.x.dilation}));
  attributes.push_back(int_attribute("group", op.groups));
  const Names inputs{x, out.constant(transposed(*node.inputs[1].constant(), filter_order)),
                     out.constant(*node.inputs[2].constant())};
  return out.activate(out.add("Conv", inputs, attributes), op.activation);
}

std::string write_transpose_conv(NodeWriter& out, const Node& node, const std::string& x,
                                 const ops::TransposeConv& op) {
  const std::string filter = out.constant(transposed(*node.inputs[1].constant(), {3, 0, 1, 2}));
  const Tensor& bias = *node.inputs[2].constant();
  std::vector<AttributeProto> attributes = window_attributes(op.window);
  const int64_t rows = std::max<int64_t>(-op.window.y.pad_after, 0);
  const int64_t columns = std::max<int64_t>(-op.window.x.pad_after, 0);
  if (rows < op.window.y.stride && columns < op.window.x.stride) {
    attributes.push_back(ints_attribute("output_padding", {rows, columns}));
    return out.activate(out.add("ConvTranspose", {x, filter, out.constant(bias)}, attributes), op.activation);
  }
  const std::string sums = out.add("ConvTranspose", {x, filter}, attributes);
  const std::string padded = out.add("Pad", {sums, out.ints({0, 0, 0, 0, 0, 0, rows, columns})});
  return out.activate(out.add("Add", {padded, out.constant(bias.reshaped({bias.count(), 1, 1}))}), op.activation);
}

std::string write_pool(NodeWriter& out, const Node& node, const std::string& x, ops::Pool op) {
  // ONNX Runtime refuses padding as wide as the window, even where no window reaches it.
  const auto trim = [&](ops::WindowAxis& along, int64_t axis) {
    const int64_t last = along.input_index(node.output().size(axis) - 1, along.size - 1);
    along.pad_after = std::max<int64_t>(last + 1 - node.inputs[0].size(axis), 0);
  };
  trim(op.window.y, 2);
  trim(op.window.x, 3);
  const char* type = op.kind == ops::Pool::Kind::max ? "MaxPool" : "AveragePool";
  return out.activate(out.add(type, {x}, window_attributes(op.window)), op.activation);
}

std::string write_resize(NodeWriter& out, const Node& node, const std::string& x, const ops::Resize& op) {
  const Shape& input = node.inputs[0].shape();
  const Names inputs{x, "", "", out.ints(node.output().shape())};
  if (op.kind == ops::Resize::Kind::bilinear) {
    const char* coordinates = op.align_corners ? "align_corners" : op.half_pixel ? "half_pixel" : "asymmetric";
    return out.add("Resize", inputs,
                   {text_attribute("mode", "linear"), text_attribute("coordinate_transformation_mode", coordinates)});
  }
  if (!op.align_corners && op.height % input[2] == 0 && op.width % input[3] == 0 && node.output().type().is_float()) {
    return out.add("Resize", inputs, {text_attribute("mode", "nearest")});
  }
  // At other ratios, runtimes round the coordinates each in their own way.
  const std::string rows =
      out.add("Gather", {x, out.ints(ops::nearest_samples(op, input[2], op.height))}, {int_attribute("axis", 2)});
  return out.add("Gather", {rows, out.ints(ops::nearest_samples(op, input[3], op.width))}, {int_attribute("axis", 3)});
}

std::string write_dense(NodeWriter& out, const Node& node, const std::string& x, const ops::Dense& op) {
  const Tensor& weights = *node.inputs[1].constant();
  const std::string bias = out.constant(*node.inputs[2].constant());
  const std::string sums =
      node.output().rank() == 2
          ? out.add("Gemm", {x, out.constant(weights), bias}, {int_attribute("transB", 1)})
          : out.add("Add", {out.add("MatMul", {x, out.constant(transposed(weights, {1, 0}))}), bias});
  return out.activate(sums, op.activation);
}

}  // namespace

std::string lower_layer(NodeWriter& out, const Node& node, const std::string& input) {
  if (const auto* dense = node.op.as<ops::Dense>()) return write_dense(out, node, input, *dense);
  const auto* wrapper = node.op.as<ChannelsFirst>();
  if (wrapper == nullptr) return "";
  const Op& op = wrapper->op;
  if (const auto* conv = op.as<ops::Conv>()) return write_conv(out, node, input, *conv, {0, 3, 1, 2});
  if (const auto* depthwise = op.as<ops::DepthwiseConv>()) {
    return write_conv(out, node, input, {depthwise->window, node.inputs[0].size(1), depthwise->activation},
                      {3, 0, 1, 2});
  }
  if (const auto* conv = op.as<ops::TransposeConv>()) return write_transpose_conv(out, node, input, *conv);
  if (const auto* pool = op.as<ops::Pool>()) return write_pool(out, node, input, *pool);
  if (const auto* resize = op.as<ops::Resize>()) return write_resize(out, node, input, *resize);
  return "";
}

}  // namespace firn::onnx
