// Serializes a Model.
#include <algorithm>
#include <tuple>

#include "formats/tflite/model.h"
#include "formats/tflite/options.h"
#include "wire_generated.h"

namespace firn::tflite {
namespace {

using flatbuffers::Offset;

class FileWriter {
 public:
  std::string write(const Model& model) {
    std::vector<Offset<wire::Buffer>> buffers;
    for (const std::string& bytes : model.buffers) buffers.push_back(buffer(bytes));
    std::vector<Offset<wire::NamedBuffer>> metadata;
    for (const auto& [name, bytes] : model.metadata) {
      metadata.push_back(wire::CreateNamedBufferDirect(out_, name.c_str(), static_cast<uint32_t>(buffers.size())));
      buffers.push_back(buffer(bytes));
    }
    std::vector<Offset<wire::Subgraph>> subgraphs;
    for (const Subgraph& graph : model.subgraphs) subgraphs.push_back(subgraph(graph));
    wire::FinishFileBuffer(
        out_, wire::CreateFileDirect(out_, /*version=*/3, &kinds_, &subgraphs, "firn", &buffers, &metadata));
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  Offset<flatbuffers::Vector<uint8_t>> byte_vector(const std::string& bytes) {
    return out_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }

  Offset<wire::Buffer> buffer(const std::string& bytes) {
    if (bytes.empty()) return wire::CreateBuffer(out_);
    out_.ForceVectorAlignment(bytes.size(), 1, 16);
    return wire::CreateBuffer(out_, byte_vector(bytes));
  }

  Offset<flatbuffers::Vector<int32_t>> sizes(const Shape& shape) {
    return out_.CreateVector(std::vector<int32_t>(shape.begin(), shape.end()));
  }

  Offset<wire::Scaling> scaling(const Quant& quant) {
    if (quant.empty()) return {};
    const std::vector<int64_t> zero_points(quant.zero_points.begin(), quant.zero_points.end());
    return wire::CreateScalingDirect(out_, &quant.scales, &zero_points, 0, static_cast<int32_t>(quant.axis));
  }

  // Here and below the parts are written in statements of their own: the order of arguments is the compiler's
  // choice, and the file's bytes must not be.
  Offset<wire::Tensor> tensor(const TensorInfo& info) {
    const auto shape = sizes(info.shape);
    const auto name = out_.CreateSharedString(info.name);
    const auto quant = scaling(info.quant);
    const auto open_shape = info.open_shape.empty() ? 0 : sizes(info.open_shape);
    return wire::CreateTensor(out_, shape, static_cast<int8_t>(info.type), static_cast<uint32_t>(info.buffer), name,
                              quant, info.is_variable, 0, open_shape, /*has_rank=*/true);
  }

  Offset<wire::AnyOptions> options(const Options& values, const OptionsLayout& layout) {
    std::vector<Offset<void>> children(layout.fields.size());
    for (size_t id = 0; id < children.size(); ++id) {
      if (const auto* name = std::get_if<std::string Options::*>(&layout.fields[id])) {
        children[id] = out_.CreateSharedString(values.**name).Union();
      } else if (const auto* numbers = std::get_if<std::vector<int32_t> Options::*>(&layout.fields[id])) {
        children[id] = out_.CreateVector(values.**numbers).Union();
      }
    }
    const Options defaults;
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (size_t id = 0; id < children.size(); ++id) {
      const flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(id));
      if (const auto* byte = std::get_if<ByteField>(&layout.fields[id])) {
        out_.AddElement(slot, static_cast<uint8_t>(values.*byte->member), static_cast<uint8_t>(defaults.*byte->member));
      } else if (const auto* integer = std::get_if<int32_t Options::*>(&layout.fields[id])) {
        out_.AddElement(slot, values.**integer, defaults.**integer);
      } else if (const auto* real = std::get_if<float Options::*>(&layout.fields[id])) {
        out_.AddElement(slot, values.**real, defaults.**real);
      } else {
        out_.AddOffset(slot, children[id]);
      }
    }
    return out_.EndTable(start);
  }

  uint32_t kind(const Operator& op) {
    const auto [known, is_new] =
        kind_indices_.try_emplace({op.code, op.custom_name, op.version}, static_cast<uint32_t>(kinds_.size()));
    if (is_new) {
      const auto code = static_cast<int32_t>(op.code);
      const auto name = op.code == Builtin::CUSTOM ? out_.CreateString(op.custom_name) : 0;
      kinds_.push_back(
          wire::CreateOperatorKind(out_, static_cast<int8_t>(std::min(code, 127)), name, op.version, code));
    }
    return known->second;
  }

  Offset<wire::Operator> operation(const Operator& op) {
    const OptionsLayout* layout = options_layout(op.code);
    const uint32_t index = kind(op);
    const auto inputs = out_.CreateVector(op.inputs);
    const auto outputs = out_.CreateVector(op.outputs);
    const auto table = layout != nullptr ? options(op.options, *layout) : 0;
    const auto custom = op.custom_options ? byte_vector(*op.custom_options) : 0;
    const auto intermediates = op.intermediates.empty() ? 0 : out_.CreateVector(op.intermediates);
    return wire::CreateOperator(out_, index, inputs, outputs,
                                static_cast<uint8_t>(layout != nullptr ? layout->table : OptionsTable::none), table,
                                custom, intermediates);
  }

  Offset<wire::Subgraph> subgraph(const Subgraph& graph) {
    std::vector<Offset<wire::Tensor>> tensors;
    for (const TensorInfo& info : graph.tensors) tensors.push_back(tensor(info));
    std::vector<Offset<wire::Operator>> operators;
    for (const Operator& op : graph.operators) operators.push_back(operation(op));
    return wire::CreateSubgraphDirect(out_, &tensors, &graph.inputs, &graph.outputs, &operators, graph.name.c_str());
  }

  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset<wire::OperatorKind>> kinds_;
  std::map<std::tuple<Builtin, std::string, int32_t>, uint32_t> kind_indices_;
};

}  // namespace

std::string write_model(const Model& model) { return FileWriter().write(model); }

}  // namespace firn::tflite
