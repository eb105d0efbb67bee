// The part of program.h that reads JSON, as torch/_export/serde/schema.py lays it out.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "import/common/options.h"
#include "import/pytorch/program.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::pytorch {
namespace {

using Json = nlohmann::json;

constexpr int64_t kSchemaVersion = 8;

/// A union is an object of one entry.
std::pair<std::string, const Json&> chosen_case(const Json& choice) {
  if (!choice.is_object() || choice.size() != 1) throw damaged_program("a choice has no single case");
  return {choice.begin().key(), choice.begin().value()};
}

std::string text_at(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

ScalarType scalar_type(const Json& number) {
  const auto code = number.get<int64_t>();
  return code >= 0 && code <= static_cast<int64_t>(ScalarType::bfloat16) ? static_cast<ScalarType>(code)
                                                                         : ScalarType::unknown;
}

/// Symbolic sizes as they were in the example input.
int64_t example_size(const Json& size) {
  if (size.contains("as_int")) return size.at("as_int").get<int64_t>();
  const Json& hint = size.at("as_expr").at("hint");
  return hint.contains("as_int") ? hint.at("as_int").get<int64_t>() : kUnknownSize;
}

Shape example_sizes(const Json& sizes) {
  Shape shape;
  for (const Json& size : sizes) shape.push_back(example_size(size));
  return shape;
}

bool are_row_major(const Shape& sizes, const Shape& strides) {
  double expected = 1;
  for (size_t i = std::min(sizes.size(), strides.size()); i-- > 0; expected *= static_cast<double>(sizes[i])) {
    if (sizes[i] != 1 && static_cast<double>(strides[i]) != expected) return false;
  }
  return true;
}

TensorFacts tensor_facts(const Json& meta) {
  constexpr std::string_view kSymbol = "Symbol('";
  TensorFacts facts{.type = scalar_type(meta.at("dtype")),
                    .is_contiguous = are_row_major(example_sizes(meta.at("sizes")), example_sizes(meta.at("strides"))),
                    .offset = example_size(meta.at("storage_offset"))};
  for (const Json& size : meta.at("sizes")) {
    const std::string formula = size.contains("as_int") ? "" : text_at(size.at("as_expr"), "expr_str");
    facts.shape.push_back(formula.empty() ? example_size(size) : kUnknownSize);
    facts.symbols.push_back(formula.starts_with(kSymbol) ? split(formula, '\'').at(1) : "");
  }
  return facts;
}

/// Fills in what "torch.ops.aten.add_.Tensor" or "_operator.add" says.
void name_operation(Operation& operation, const std::string& target) {
  const std::vector<std::string> parts = split(target, '.');
  if (!target.starts_with("torch.ops.") || parts.size() < 4) {  // Python's arithmetic on sizes
    operation.origin.kind = operation.name = target;
    for (size_t i = 0; i < operation.arguments.size() && i < 2; ++i) {
      operation.arguments[i].parameter = i == 0 ? "self" : "other";
    }
    return;
  }
  operation.origin.kind = parts[2] + "." + parts[3];
  std::string name = parts[2] == "aten" ? parts[3] : operation.origin.kind;
  if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {  // __and__, __iand__
    operation.in_place = name[2] == 'i' && name != "__invert__";
    name = "bitwise_" + name.substr(operation.in_place ? 3 : 2);
    name.resize(name.size() - 2);
  } else if (name.ends_with('_')) {
    operation.in_place = true;
    name.pop_back();
  } else if (name.ends_with("_copy") && name != "_to_copy" && name != "index_copy") {
    operation.copies = true;
    name.resize(name.rfind('_'));
  }
  operation.name = name;
}

/// "features/0/conv2d", from entries such as "L__self__features.0,features.0,torch.nn.Conv2d".
std::string qualified_name(const Json& node, const std::string& name) {
  const std::string stack = node.at("metadata").value("nn_module_stack", "");
  const std::vector<std::string> innermost = split(stack.substr(stack.rfind(';') + 1), ',');
  if (innermost.size() != 3 || innermost[1].empty() || innermost[1].starts_with("_empty_nn_module")) return name;
  return join(split(innermost[1], '.'), "/") + "/" + name;
}

Argument tensor_argument(std::string parameter, std::string name) {
  return {.kind = Argument::Kind::tensor, .parameter = std::move(parameter), .text = std::move(name)};
}

/// Adds a graph's operations to the program. The tensors of an inner graph get names of their own.
class GraphReader {
 public:
  GraphReader(Program& program, const Json& graph, int64_t depth = 0)
      : program_(program),
        graph_(graph),
        depth_(depth),
        prefix_(depth == 0 ? "" : fmt::format("block_{}/", program.tensors.size())) {
    if (depth > limits::kNesting) throw damaged_program("its graphs are nested too deeply");
    for (const auto& [name, meta] : graph.at("tensor_values").items()) {
      program.tensors[prefix_ + name] = tensor_facts(meta);
    }
    for (const auto& [table, type] : {std::pair{"sym_int_values", ScalarType::i64},
                                      {"sym_bool_values", ScalarType::boolean},
                                      {"sym_float_values", ScalarType::f32}}) {
      if (!graph.contains(table)) continue;
      for (const auto& entry : graph.at(table).items()) program.tensors[prefix_ + entry.key()] = {type};
    }
  }

  void read_nodes() {
    for (const Json& node : graph_.at("nodes")) read_node(node);
  }

  [[nodiscard]] Argument argument(const Json& given, std::string_view tag = "", int64_t depth = 0) const {
    using enum Argument::Kind;
    if (tag == "as_none") return {};
    if (tag == "as_graph" || tag == "as_device" || tag == "as_complex" || depth > limits::kNesting) return {other};
    if (given.is_boolean()) return {.kind = flag, .number = given.get<bool>() ? 1.0 : 0.0};
    const bool is_real = tag.starts_with("as_float");
    if (given.is_number()) return {.kind = is_real ? real : integer, .number = given.get<double>()};
    if (given.is_string()) {
      const auto word = given.get<std::string>();
      if (tag == "as_name") return tensor_argument("", global_name(word));
      if (!is_real) return {.kind = text, .text = word};
      return {.kind = real, .number = word == "Infinity" ? INFINITY : word == "-Infinity" ? -INFINITY : NAN};
    }
    if (given.is_array()) {
      Argument all{list};
      for (const Json& item : given) all.items.push_back(argument(item, tag, depth + 1));
      return all;
    }
    if (given.contains("name")) return tensor_argument("", global_name(text_at(given, "name")));
    const auto [key, inner] = chosen_case(given);
    return argument(inner, key, depth + 1);
  }

 private:
  [[nodiscard]] std::string global_name(const std::string& name) const {
    return given_.contains(name) ? given_.at(name) : prefix_ + name;
  }

  /// One for each argument, or for each item of one that is a list.
  [[nodiscard]] std::vector<std::string> flat_names(const Json& arguments) const {
    std::vector<std::string> names;
    for (const Json& each : arguments) {
      const Argument parsed = argument(each);
      for (const Argument& item : parsed.kind == Argument::Kind::list ? parsed.items : std::vector{parsed}) {
        names.push_back(item.is_tensor() ? item.text : "");
      }
    }
    return names;
  }

  void read_node(const Json& node) {
    if (std::ssize(program_.operations) > limits::kNodes) {
      throw error("limit", "the program has more than {} operations", with_commas(limits::kNodes))
          .help("use a smaller model");
    }
    Operation operation{.results = flat_names(node.at("outputs"))};
    if (operation.results == std::vector<std::string>{""}) operation.results.clear();
    for (const Json& input : node.at("inputs")) {
      operation.arguments.push_back(argument(input.at("arg")));
      operation.arguments.back().parameter = text_at(input, "name");
    }
    name_operation(operation, text_at(node, "target"));
    const std::string first = operation.results.empty() ? operation.name : operation.results.front();
    operation.origin.names = {qualified_name(node, first)};
    if (operation.name == "higher_order.cond" || operation.name.starts_with("higher_order.wrap_with_")) {
      lay_out_blocks(node, operation);
    } else {
      program_.operations.push_back(std::move(operation));
    }
  }

  /// The arguments after the graphs are their inputs. Both branches of a condition are computed, and one is selected.
  void lay_out_blocks(const Json& node, const Operation& outer) {
    std::vector<const Json*> graphs;
    std::vector<std::string> inputs;
    for (const Json& input : node.at("inputs")) {
      if (input.at("arg").contains("as_graph")) {
        graphs.push_back(&input.at("arg").at("as_graph").at("graph"));
      } else if (!graphs.empty()) {
        std::ranges::copy(argument(input.at("arg")).tensor_names(), std::back_inserter(inputs));
      }
    }
    const bool selects = outer.name == "higher_order.cond";
    if (graphs.size() != (selects ? 2U : 1U)) throw damaged_program("a block lacks its graph");
    std::vector<std::vector<std::string>> results;
    for (const Json* graph : graphs) results.push_back(GraphReader(program_, *graph, depth_ + 1).read_block(inputs));
    for (size_t i = 0; i < outer.results.size(); ++i) {
      Operation link{.name = selects ? "where" : "alias", .results = {outer.results[i]}, .origin = outer.origin};
      if (selects) link.arguments.push_back(outer.arguments.front());
      for (size_t k = 0; k < results.size(); ++k) {
        if (i >= results[k].size()) throw damaged_program("a block lacks a result");
        link.arguments.push_back(tensor_argument(k == 0 ? "self" : "other", results[k][i]));
      }
      if (selects) link.arguments.front().parameter = "condition";
      program_.operations.push_back(std::move(link));
    }
  }

  std::vector<std::string> read_block(const std::vector<std::string>& inputs) {
    const std::vector<std::string> own = flat_names(graph_.at("inputs"));
    if (own.size() != inputs.size()) throw damaged_program("a block is given other inputs than it takes");
    for (size_t i = 0; i < own.size(); ++i) {
      if (!own[i].empty()) given_[own[i].substr(prefix_.size())] = inputs[i];
    }
    read_nodes();
    return flat_names(graph_.at("outputs"));
  }

  Program& program_;
  const Json& graph_;
  int64_t depth_;
  std::string prefix_;
  std::map<std::string, std::string> given_;  // the outer names of a block's inputs
};

void read_signature(const Json& signature, const GraphReader& reader, Program& program) {
  const auto add_tensors = [&](const Json& spec, std::vector<std::string>& names) {
    std::ranges::copy(reader.argument(spec.at("arg")).tensor_names(), std::back_inserter(names));
  };
  for (const Json& choice : signature.at("input_specs")) {
    const auto [kind, spec] = chosen_case(choice);
    if (kind == "user_input") add_tensors(spec, program.inputs);
    if (kind != "parameter" && kind != "buffer" && kind != "tensor_constant") continue;
    program.stored.push_back({text_at(spec.at("arg"), "name"), text_at(spec, (kind + "_name").c_str())});
  }
  for (const Json& choice : signature.at("output_specs")) {
    const auto [kind, spec] = chosen_case(choice);
    if (kind == "user_output") add_tensors(spec, program.outputs);
    if (kind != "buffer_mutation" && kind != "parameter_mutation") continue;
    const std::string key = text_at(spec, kind == "buffer_mutation" ? "buffer_name" : "parameter_name");
    const auto changed = std::ranges::find(program.stored, key, &StoredTensor::key);
    if (changed != program.stored.end()) changed->next = text_at(spec.at("arg"), "name");
  }
}

template <typename Read>
auto from_json_text(std::string_view text, Read read) {
  if (std::ssize(text) > limits::kTextBytes) {
    throw error("limit", "the program has more than {} bytes", with_commas(limits::kTextBytes))
        .help("use a smaller model");
  }
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& problem) {
    throw damaged_program(problem.what());
  }
}

}  // namespace

Program parse_program(std::string_view json) {
  return from_json_text(json, [](const Json& root) {
    if (const auto version = root.at("schema_version").at("major").get<int64_t>(); version != kSchemaVersion) {
      throw error("unsupported", "the program has version {} of PyTorch's schema; firn reads {}", version,
                  kSchemaVersion)
          .help("export it with PyTorch 2.10, or to ONNX with torch.onnx.export(model, (example,), \"model.onnx\")");
    }
    Program program;
    GraphReader reader(program, root.at("graph_module").at("graph"));
    reader.read_nodes();
    read_signature(root.at("graph_module").at("signature"), reader, program);
    for (const auto& [symbol, range] : root.at("range_constraints").items()) {
      if (range.at("min_val").is_number()) program.ranges[symbol].least = range.at("min_val").get<int64_t>();
      if (range.at("max_val").is_number()) program.ranges[symbol].most = range.at("max_val").get<int64_t>();
    }
    return program;
  });
}

std::map<std::string, Storage> parse_storages(std::string_view json) {
  return from_json_text(json, [](const Json& root) {
    std::map<std::string, Storage> storages;
    for (const auto& [key, entry] : root.at("config").items()) {
      Storage& storage = storages[key] = {text_at(entry, "path_name"), entry.at("use_pickle").get<bool>()};
      if (storage.is_pickled) continue;
      const Json& meta = entry.at("tensor_meta");
      storage.type = scalar_type(meta.at("dtype"));
      storage.shape = example_sizes(meta.at("sizes"));
      storage.strides = example_sizes(meta.at("strides"));
      storage.offset = example_size(meta.at("storage_offset"));
    }
    return storages;
  });
}

}  // namespace firn::pytorch
