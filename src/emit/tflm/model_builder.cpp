#include "emit/tflm/model_builder.h"

#include "emit/tflm/versions.h"

namespace firn::tflm {
namespace {

tflite::TensorInfo tensor_info(const Type& type, std::string name) {
  tflite::TensorInfo info{std::move(name), tflite::tensor_type(type.dtype), type.shape, type.element().quant};
  // Plain uint8 is read and written through DEQUANTIZE and QUANTIZE.
  if (type.dtype == DType::u8 && info.quant.empty()) info.quant = Quant::uniform(1, 0);
  return info;
}

}  // namespace

int32_t ModelBuilder::add_subgraph(std::string name, const std::function<void()>& fill) {
  const size_t outer = std::exchange(current_, model_.subgraphs.size());
  auto outer_constants = std::exchange(constants_, {});
  model_.subgraphs.push_back({.name = std::move(name)});
  fill();
  constants_ = std::move(outer_constants);
  return static_cast<int32_t>(std::exchange(current_, outer));
}

int32_t ModelBuilder::tensor(const Type& type, std::string name) {
  subgraph().tensors.push_back(tensor_info(type, std::move(name)));
  return static_cast<int32_t>(subgraph().tensors.size() - 1);
}

int32_t ModelBuilder::resource() {
  const int32_t index = tensor({});
  subgraph().tensors[index].type = tflite::TensorType::resource;
  return index;
}

size_t ModelBuilder::buffer(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const size_t hash = std::hash<std::string_view>()(bytes);
  for (auto [known, end] = buffers_.equal_range(hash); known != end; ++known) {
    if (model_.buffers[known->second] == bytes) return known->second;
  }
  buffers_.emplace(hash, model_.buffers.size());
  model_.buffers.emplace_back(bytes);
  return model_.buffers.size() - 1;
}

int32_t ModelBuilder::constant(tflite::TensorInfo wanted, std::string_view bytes) {
  wanted.buffer = buffer(bytes);
  for (auto [known, end] = constants_.equal_range(wanted.buffer); known != end; ++known) {
    const tflite::TensorInfo& info = subgraph().tensors[known->second];
    if (info.type == wanted.type && info.shape == wanted.shape && info.quant == wanted.quant) return known->second;
  }
  const auto index = static_cast<int32_t>(subgraph().tensors.size());
  constants_.emplace(wanted.buffer, index);
  subgraph().tensors.push_back(std::move(wanted));
  return index;
}

int32_t ModelBuilder::constant(const Tensor& data) { return constant(tensor_info(data.type(), ""), data.bytes()); }

int32_t ModelBuilder::int4_constant(const Tensor& data) {
  std::string packed((data.count() + 1) / 2, '\0');
  size_t index = 0;
  for (const int8_t value : data.data<int8_t>()) {
    if (value < -8 || value > 7) throw internal_error("the 4-bit weight {} is out of range", value);
    packed[index / 2] = static_cast<char>(packed[index / 2] | (value & 15) << 4 * (index % 2));
    ++index;
  }
  tflite::TensorInfo info = tensor_info(data.type(), "");
  info.type = tflite::TensorType::int4;
  return constant(std::move(info), packed);
}

int32_t ModelBuilder::int32_constant(Shape shape, const std::vector<int64_t>& values) {
  return constant(Tensor::from_ints({DType::i32, std::move(shape)}, values));
}

tflite::Operator& ModelBuilder::add(tflite::Builtin code, TensorIndices inputs, TensorIndices outputs,
                                    const tflite::Options& options) {
  return subgraph().operators.emplace_back(tflite::Operator{
      .code = code, .inputs = std::move(inputs), .outputs = std::move(outputs), .options = options, .origin = origin_});
}

void ModelBuilder::add_reshape(int32_t input, int32_t output) {
  // As an option rather than an operand, the shape costs no tensor in RAM.
  const Shape& shape = subgraph().tensors[output].shape;
  add(tflite::Builtin::RESHAPE, {input}, {output}, {.shape = {shape.begin(), shape.end()}});
}

tflite::Model ModelBuilder::finish() {
  for (tflite::Subgraph& graph : model_.subgraphs) {
    for (tflite::Operator& op : graph.operators) {
      if (op.code != tflite::Builtin::CUSTOM) op.version = operator_version(graph, op);
    }
  }
  return std::move(model_);
}

}  // namespace firn::tflm
