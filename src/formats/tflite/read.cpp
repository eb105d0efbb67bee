// Copies a verified FlatBuffer into a Model, checking every index.
#include <algorithm>
#include <cstring>
#include <limits>

#include "formats/tflite/model.h"
#include "formats/tflite/options.h"
#include "support/limits.h"
#include "wire_generated.h"

namespace firn::tflite {
namespace {

template <typename... Args>
Diagnostic damaged(fmt::format_string<Args...> format, Args&&... args) {
  return error("bad-tflite", format, std::forward<Args>(args)...)
      .help("the file is truncated or damaged; copy or convert it again");
}

template <typename T>
flatbuffers::uoffset_t length_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

class FileReader {
 public:
  explicit FileReader(std::string_view bytes)
      : bytes_(bytes),
        verifier_(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), /*max_depth=*/16,
                  /*max_tables=*/16 * limits::kNodes),
        allowance_(4 * bytes.size() + (size_t{1} << 20)) {}

  Model read() {
    if (!wire::VerifyFileBuffer(verifier_)) throw damaged("the .tflite file is not a valid FlatBuffer");
    file_ = wire::GetFile(bytes_.data());
    if (file_->version() != 3) {
      throw error("bad-tflite", "the file has version {} of the .tflite format; only 3 exists", file_->version())
          .help("convert the model again");
    }
    if (length_of(file_->subgraphs()) == 0) throw damaged("the file has no subgraph");
    Model model;
    // Buffer 0 means "no data", whatever it holds.
    for (uint32_t i = 1; i < length_of(file_->buffers()); ++i)
      model.buffers.push_back(buffer(*file_->buffers()->Get(i)));
    for (const wire::Subgraph* source : *file_->subgraphs()) model.subgraphs.push_back(subgraph(*source));
    for (uint32_t i = 0; i < length_of(file_->metadata()); ++i) {
      const wire::NamedBuffer& entry = *file_->metadata()->Get(i);
      if (entry.buffer() >= model.buffers.size()) throw damaged("metadata {} has no buffer", i);
      spend(model.buffers[entry.buffer()].size());
      model.metadata[text(entry.name())] = model.buffers[entry.buffer()];
    }
    return model;
  }

 private:
  /// Many tables may point to one long vector, so a small file could ask for any amount of copying.
  void spend(size_t bytes) {
    if (bytes > allowance_) throw damaged("the file's tables repeat far more data than it holds");
    allowance_ -= bytes;
  }

  template <typename Byte>
  std::string text(const flatbuffers::Vector<Byte>* source) {
    if (source == nullptr) return "";
    spend(source->size());
    return {reinterpret_cast<const char*>(source->Data()), source->size()};
  }

  /// By memcpy, since the verifier accepts vectors of int64 that are aligned to 4 only.
  template <typename T>
  std::vector<T> list(const flatbuffers::Vector<T>* source) {
    spend(length_of(source) * sizeof(T));
    std::vector<T> values(length_of(source));
    if (!values.empty()) std::memcpy(values.data(), source->Data(), values.size() * sizeof(T));
    return values;
  }

  Shape shape(const flatbuffers::Vector<int32_t>* source) {
    const std::vector<int32_t> sizes = list(source);
    return {sizes.begin(), sizes.end()};
  }

  std::vector<int32_t> indices(const flatbuffers::Vector<int32_t>* source, const Subgraph& graph, bool optional) {
    std::vector<int32_t> values = list(source);
    for (const int32_t index : values) {
      if (index < (optional ? kNoTensor : 0) || index >= std::ssize(graph.tensors)) {
        throw damaged("tensor {} does not exist; there are {}", index, graph.tensors.size());
      }
    }
    return values;
  }

  std::string buffer(const wire::Buffer& source) {
    if (source.offset() <= 1) return text(source.bytes());
    if (source.offset() > bytes_.size() || source.length() > bytes_.size() - source.offset()) {
      throw damaged("a buffer lies beyond the end of the file");
    }
    spend(source.length());
    return std::string(bytes_.substr(source.offset(), source.length()));
  }

  Quant quant(const wire::Scaling& source) {
    Quant result{.scales = list(source.scales())};
    const std::vector<int64_t> zero_points = list(source.zero_points());
    if (result.scales.empty() || zero_points.empty()) return {};
    if (zero_points.size() != 1 && zero_points.size() != result.scales.size()) {
      throw damaged("{} scales come with {} zero points", result.scales.size(), zero_points.size());
    }
    for (size_t i = 0; i < result.scales.size(); ++i) {
      const int64_t zero_point = zero_points[i % zero_points.size()];
      if (!std::in_range<int32_t>(zero_point)) throw damaged("the zero point {} is out of range", zero_point);
      result.zero_points.push_back(static_cast<int32_t>(zero_point));
    }
    if (result.per_axis()) result.axis = source.axis();
    return result;
  }

  template <typename List>
  std::vector<int32_t> widened(const void* source) {
    const auto values = list(static_cast<const List*>(source)->values());
    return {values.begin(), values.end()};
  }

  std::vector<int32_t> index_list(wire::IndexList kind, const void* source) {
    if (source == nullptr) return {};
    if (kind == wire::IndexList_Int32List) return widened<wire::Int32List>(source);
    if (kind == wire::IndexList_Uint16List) return widened<wire::Uint16List>(source);
    if (kind == wire::IndexList_Uint8List) return widened<wire::Uint8List>(source);
    return {};
  }

  Sparsity sparsity(const wire::Sparsity& source) {
    Sparsity result{list(source.order()), list(source.block_axes())};
    spend(length_of(source.levels()) * sizeof(SparseLevel));
    for (uint32_t i = 0; i < length_of(source.levels()); ++i) {
      const wire::SparseLevel& level = *source.levels()->Get(i);
      result.levels.push_back({level.is_compressed(), level.size(), index_list(level.segments_type(), level.segments()),
                               index_list(level.indices_type(), level.indices())});
    }
    return result;
  }

  TensorInfo tensor(const wire::Tensor& source) {
    TensorInfo info{.name = text(source.name()),
                    .type = static_cast<TensorType>(source.type()),
                    .shape = shape(source.shape()),
                    .buffer = source.buffer(),
                    .is_variable = source.is_variable(),
                    .open_shape = shape(source.open_shape())};
    try {
      if (info.buffer != 0 && info.buffer >= length_of(file_->buffers())) {
        throw damaged("buffer {} does not exist", info.buffer);
      }
      info.is_external = info.buffer != 0 && file_->buffers()->Get(source.buffer())->offset() > 1;
      if (info.open_shape == info.shape || info.open_shape.size() != info.shape.size()) info.open_shape.clear();
      if (const wire::Scaling* scaling = source.scaling()) {
        info.quant = quant(*scaling);
        info.is_blockwise = scaling->scheme() != 0;
      }
      if (source.sparsity() != nullptr) info.sparsity = sparsity(*source.sparsity());
    } catch (Diagnostic& problem) {
      throw problem.at(fmt::format("tensor \"{}\"", info.name));
    }
    return info;
  }

  template <typename T>
  T scalar(const flatbuffers::Table& table, flatbuffers::voffset_t slot, T otherwise) {
    if (!table.VerifyField<T>(verifier_, slot, sizeof(T))) throw damaged("the operator's options are not valid");
    return table.GetField<T>(slot, otherwise);
  }

  template <typename T>
  const flatbuffers::Vector<T>* vector(const flatbuffers::Table& table, flatbuffers::voffset_t slot) {
    using Pointer = const flatbuffers::Vector<T>*;
    if (!table.VerifyOffset(verifier_, slot) || !verifier_.VerifyVector(table.GetPointer<Pointer>(slot))) {
      throw damaged("the operator's options are not valid");
    }
    return table.GetPointer<Pointer>(slot);
  }

  Options options(const wire::Operator& source, Builtin code) {
    Options result;
    const OptionsLayout* layout = options_layout(code);
    if (layout == nullptr || source.options() == nullptr || OptionsTable{source.options_tag()} != layout->table)
      return result;
    const auto& table = *reinterpret_cast<const flatbuffers::Table*>(source.options());
    flatbuffers::voffset_t id = 0;
    for (const OptionField& field : layout->fields) {
      const flatbuffers::voffset_t slot = flatbuffers::FieldIndexToOffset(id++);
      if (const auto* byte = std::get_if<ByteField>(&field)) {
        result.*byte->member = scalar(table, slot, static_cast<uint8_t>(result.*byte->member));
      } else if (const auto* integer = std::get_if<int32_t Options::*>(&field)) {
        result.** integer = scalar(table, slot, result.**integer);
      } else if (const auto* real = std::get_if<float Options::*>(&field)) {
        result.** real = scalar(table, slot, result.**real);
      } else if (const auto* name = std::get_if<std::string Options::*>(&field)) {
        result.** name = text(vector<char>(table, slot));
      } else if (const auto* numbers = std::get_if<std::vector<int32_t> Options::*>(&field)) {
        result.** numbers = list(vector<int32_t>(table, slot));
      }
    }
    return result;
  }

  Operator operation(const wire::Operator& source, const Subgraph& graph) {
    if (source.kind() >= length_of(file_->kinds())) throw damaged("operator code {} does not exist", source.kind());
    const wire::OperatorKind& kind = *file_->kinds()->Get(source.kind());
    Operator op{.code = static_cast<Builtin>(std::max<int32_t>(kind.code(), kind.short_code())),
                .inputs = indices(source.inputs(), graph, /*optional=*/true),
                .outputs = indices(source.outputs(), graph, /*optional=*/false),
                .custom_name = text(kind.custom_name()),
                .version = kind.version(),
                .intermediates = indices(source.intermediates(), graph, /*optional=*/true)};
    op.options = options(source, op.code);
    if (source.custom_options() != nullptr) op.custom_options = text(source.custom_options());
    for (const int32_t callee : {op.options.subgraph, op.options.second_subgraph}) {
      if (callee < 0 || callee >= int64_t{length_of(file_->subgraphs())})
        throw damaged("subgraph {} does not exist", callee);
    }
    // Operators have no names of their own; viewers show them by their first result.
    const std::string& name = op.outputs.empty() ? op.custom_name : graph.tensors[op.outputs[0]].name;
    spend(name.size());
    op.origin = {{name.empty() ? fmt::format("operator_{}", graph.operators.size()) : name}, op.kind()};
    return op;
  }

  Subgraph subgraph(const wire::Subgraph& source) {
    Subgraph graph{.name = text(source.name())};
    items_ += int64_t{length_of(source.operators())} + length_of(source.tensors()) / 4;
    if (items_ > 2 * limits::kNodes) {
      throw error("limit", "the file has too many operators and tensors").help("use a smaller model");
    }
    for (uint32_t i = 0; i < length_of(source.tensors()); ++i)
      graph.tensors.push_back(tensor(*source.tensors()->Get(i)));
    graph.inputs = indices(source.inputs(), graph, /*optional=*/false);
    graph.outputs = indices(source.outputs(), graph, /*optional=*/false);
    for (uint32_t i = 0; i < length_of(source.operators()); ++i) {
      try {
        graph.operators.push_back(operation(*source.operators()->Get(i), graph));
      } catch (Diagnostic& problem) {
        throw problem.at(fmt::format("operator {}", i));
      }
    }
    return graph;
  }

  std::string_view bytes_;
  flatbuffers::Verifier verifier_;
  const wire::File* file_ = nullptr;
  size_t allowance_;
  int64_t items_ = 0;
};

}  // namespace

Model read_model(std::string_view bytes) {
  if (!has_identifier(bytes) || std::ssize(bytes) > limits::kFileBytes) {
    throw error("bad-tflite", "this is not a .tflite file").help("a .tflite file has the letters TFL3 at byte 4");
  }
  return FileReader(bytes).read();
}

}  // namespace firn::tflite
