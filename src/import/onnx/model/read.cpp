#include <charconv>

#include "import/onnx/model/model.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

constexpr const char* kExportAgain = "export the model again";

ModelProto parse_model(const std::string& bytes) {
  if (bytes.empty()) throw error("bad-file", "the file is empty").help(kExportAgain);
  ModelProto model;
  if (!model.ParseFromString(bytes)) {
    throw error("bad-file", "the file is cut short or damaged: its {} bytes are not a whole ONNX model",
                with_commas(std::ssize(bytes)))
        .help("download or export it again, and copy it as a binary file");
  }
  if (model.graph().output().empty()) {
    throw error("empty-graph", "the model's graph is {}", model.graph().node().empty() ? "empty" : "without outputs")
        .help(kExportAgain);
  }
  return model;
}

void check_versions(const ModelProto& model, Diagnostics& diagnostics) {
  if (model.ir_version() < 3 || model.ir_version() > kNewestIrVersion) {
    diagnostics.add(error("bad-version", "the model has IR version {}; firn reads versions 3 to {}", model.ir_version(),
                          kNewestIrVersion)
                        .help("export the model with a version in that range, or update firn"));
  }
  if (model.opset_import().empty()) {
    diagnostics.add(error("bad-version", "the model imports no opset, so its operators have no defined meaning")
                        .help("the file may be cut short; export it again, or give it an opset_import"));
  }
  for (const auto& opset : model.opset_import()) {
    if (domain_name(opset.domain()).empty() && (opset.version() < 1 || opset.version() > kNewestOpset)) {
      diagnostics.add(
          error("bad-version", "the model imports opset {}; firn knows opsets 1 to {}", opset.version(), kNewestOpset)
              .help(fmt::format("export it with an opset_version up to {}, or update firn", kNewestOpset)));
    }
  }
}

/// Reads each of a model's data files once.
class ExternalData {
 public:
  ExternalData(Path folder, Diagnostics& diagnostics) : folder_(std::move(folder)), diagnostics_(diagnostics) {}

  void load(NodeList& nodes) {
    for_each_node(nodes, [&](NodeProto& node) {
      for (AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) load(*attribute.mutable_t());
        if (attribute.has_g()) load_initializers(*attribute.mutable_g());
      }
    });
  }

  void load_initializers(GraphProto& graph) {
    for (TensorProto& initializer : *graph.mutable_initializer()) load(initializer);
    for (auto& sparse : *graph.mutable_sparse_initializer()) {
      load(*sparse.mutable_values());
      load(*sparse.mutable_indices());
      attempt(sparse.values(), [&] {
        const Tensor dense = onnx::to_tensor(sparse);
        spend(dense.type().bytes());
        *graph.add_initializer() = onnx::to_proto(sparse.values().name(), dense, sparse.values().data_type());
      });
    }
    graph.clear_sparse_initializer();
  }

  [[nodiscard]] std::vector<Path> paths() const {
    std::vector<Path> all;
    for (const auto& [location, bytes] : files_) all.push_back(folder_ / location);
    return all;
  }

 private:
  void attempt(const TensorProto& tensor, const std::function<void()>& work) {
    try {
      work();
    } catch (Diagnostic& problem) {
      diagnostics_.add(problem.at(fmt::format("initializer \"{}\"", tensor.name())));
    }
  }

  /// Many tensors may name the same bytes, so the files' sizes do not bound the total.
  void spend(int64_t bytes) {
    loaded_ += bytes;
    if (loaded_ <= limits::kFileBytes) return;
    diagnostics_.add(error("limit", "the model's weights take over {} bytes", with_commas(limits::kFileBytes))
                         .help("use a smaller model"));
    throw AlreadyReported();
  }

  static std::string entry(const TensorProto& tensor, std::string_view key) {
    for (const auto& pair : tensor.external_data()) {
      if (pair.key() == key) return pair.value();
    }
    return "";
  }

  static std::optional<int64_t> number(const TensorProto& tensor, std::string_view key) {
    const std::string text = entry(tensor, key);
    if (text.empty()) return std::nullopt;
    int64_t value = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (problem != std::errc() || end != text.data() + text.size() || value < 0) {
      throw error("external-data", "the external data's {} is \"{}\", not a number of bytes", key, text)
          .help(kExportAgain);
    }
    return value;
  }

  /// Null if the file has already been reported.
  const std::string* file(const std::string& location) {
    const auto [known, is_new] = files_.try_emplace(location);
    if (!is_new) return known->second ? &*known->second : nullptr;
    try {
      known->second = read_file(path_inside(folder_, location));
    } catch (const Diagnostic& problem) {
      throw error("external-data", "the model keeps weights in \"{}\", which cannot be used", location)
          .note(problem.message)
          .help("keep the data file in the model's folder under that name, or export the model as one file");
    }
    if (files_.size() > 1) spend(std::ssize(*known->second));
    return &*known->second;
  }

  void load(TensorProto& tensor) {
    if (tensor.data_location() != TensorProto::EXTERNAL) return;
    attempt(tensor, [&] {
      const std::string location = entry(tensor, "location");
      const std::string* bytes = file(location);
      if (bytes == nullptr) return;
      const int64_t offset = number(tensor, "offset").value_or(0);
      const std::optional<int64_t> given = number(tensor, "length");
      const int64_t length = given ? *given : onnx::raw_size(tensor);
      if (offset > std::ssize(*bytes) || length > std::ssize(*bytes) - offset) {
        throw error("external-data", "\"{}\" has {} bytes, but the tensor takes {} from offset {}", location,
                    bytes->size(), length, offset)
            .help("the data file is cut short or belongs to another export; copy both files again");
      }
      spend(length);
      tensor.set_raw_data(bytes->substr(offset, length));
      tensor.clear_external_data();
      tensor.clear_data_location();
    });
  }

  Path folder_;
  Diagnostics& diagnostics_;
  std::map<std::string, std::optional<std::string>> files_;
  int64_t loaded_ = 0;
};

}  // namespace

int64_t opset_version(const ModelProto& model, const std::string& domain) {
  for (const auto& opset : model.opset_import()) {
    if (domain_name(opset.domain()) == domain) return opset.version();
  }
  return 0;
}

ModelProto read_model(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  ModelProto model = parse_model(read_file(path));
  check_versions(model, diagnostics);
  ExternalData external(path.has_parent_path() ? path.parent_path() : ".", diagnostics);
  external.load_initializers(*model.mutable_graph());
  external.load(*model.mutable_graph()->mutable_node());
  for (FunctionProto& function : *model.mutable_functions()) external.load(*function.mutable_node());
  for (const Path& file : external.paths()) options.note_file(file);
  diagnostics.stop_on_errors();
  return model;
}

}  // namespace firn::onnx_import
