#include "import/tensorflow/read/model_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>

#include "import/tensorflow/graph/wire.pb.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

struct FirstTextError : google::protobuf::io::ErrorCollector {
  std::string text;

  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }
};

bool parse_text(const std::string& bytes, google::protobuf::Message& message, FirstTextError& errors) {
  constexpr int kDeepestMessage = 100;
  if (bytes.find('\0') != std::string::npos) return false;
  if (std::ssize(bytes) > limits::kTextBytes) {
    throw error("limit", "the graph is text of over {} bytes", with_commas(limits::kTextBytes))
        .help("save it in binary form, with as_text=False");
  }
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kDeepestMessage);
  return parser.ParseFromString(bytes, &message);
}

/// Protobuf parses most messages as most others, so the content has to tell which one a file is.
bool is_plausible(const wire::Graph& graph) {
  const auto is_named = [](const wire::Node& node) {
    const auto is_visible = [](unsigned char letter) { return std::isgraph(letter) != 0; };
    return !node.name().empty() && !node.op().empty() && std::ranges::all_of(node.op(), is_visible);
  };
  return !graph.node().empty() && std::ranges::all_of(graph.node(), is_named);
}

/// A SavedModel may hold graphs for training and for other devices too.
wire::MetaGraph& serving_graph(wire::SavedModel& saved) {
  const auto rank = [](const wire::MetaGraph& graph) {
    const auto& tags = graph.meta_info_def().tags();
    return std::pair(std::ranges::find(tags, "serve") == tags.end(), tags.size());
  };
  return *std::min_element(saved.mutable_meta_graphs()->begin(), saved.mutable_meta_graphs()->end(),
                           [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
}

ModelFile describe_file(wire::MetaGraph&& parsed, bool is_saved_model, int64_t bytes) {
  const auto file = std::make_shared<const wire::MetaGraph>(std::move(parsed));
  ModelFile model{std::make_shared<Library>(file), {}, file->saver_def().restore_op_name(), is_saved_model, bytes};
  for (const auto& named : file->signature_def()) {
    if (named.key().starts_with("__saved_model")) continue;
    Signature& signature = model.signatures[named.key()];
    for (const auto& input : named.value().inputs()) signature.inputs[input.key()] = input.value().name();
    for (const auto& output : named.value().outputs()) signature.outputs[output.key()] = output.value().name();
  }
  return model;
}

}  // namespace

std::optional<ModelFile> parse_model_file(const std::string& bytes) {
  const google::protobuf::LogSilencer silence;
  FirstTextError syntax;
  for (const bool text : {false, true}) {
    const auto parse = [&](google::protobuf::Message& message) {
      return text ? parse_text(bytes, message, syntax) : message.ParseFromString(bytes);
    };
    if (wire::MetaGraph meta; parse(*meta.mutable_graph_def()) && is_plausible(meta.graph_def())) {
      return describe_file(std::move(meta), false, std::ssize(bytes));
    }
    // Unknown fields are skipped, so what stopped the text from parsing as a graph stops the other forms too.
    if (!syntax.text.empty()) break;
    if (wire::MetaGraph meta; parse(meta) && is_plausible(meta.graph_def())) {
      return describe_file(std::move(meta), false, std::ssize(bytes));
    }
    if (wire::SavedModel saved; parse(saved) && !saved.meta_graphs().empty()) {
      wire::MetaGraph& meta = serving_graph(saved);
      if (is_plausible(meta.graph_def())) return describe_file(std::move(meta), true, std::ssize(bytes));
    }
  }
  return std::nullopt;
}

std::string text_syntax_error(const std::string& bytes) {
  const google::protobuf::LogSilencer silence;
  wire::Graph graph;
  FirstTextError first;
  if (!bytes.empty() && std::isalpha(static_cast<unsigned char>(bytes.front())) != 0) parse_text(bytes, graph, first);
  return first.text;
}

std::optional<std::string> parse_checkpoint_state(const std::string& bytes) {
  const google::protobuf::LogSilencer silence;
  wire::CheckpointState state;
  FirstTextError ignored;
  if (!parse_text(bytes, state, ignored) || state.model_checkpoint_path().empty()) return std::nullopt;
  return state.model_checkpoint_path();
}

}  // namespace firn::tensorflow
