// The TOML format of a definition. Released keys keep their meaning; an unknown key is an error, so that a file for
// a later firn is never half understood.
#include <toml++/toml.h>

#include <algorithm>

#include "custom/definition.h"
#include "custom/host.h"
#include "custom/kernel_source.h"
#include "custom/names.h"
#include "custom/size_expression.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::custom {
namespace {

constexpr int64_t kDefinitionFormat = 1;
constexpr size_t kMostEntries = 64;           // inputs, outputs or attributes
constexpr size_t kDefinitionBytes = 1 << 14;  // the TOML library recurses on dotted keys without a limit

class DefinitionReader {
 public:
  explicit DefinitionReader(const Path& file) { definition_.file = file; }

  Definition read(const toml::table& root) {
    if (const toml::node& format = required(root, "format"); integer(format) != kDefinitionFormat) {
      throw bad(format,
                fmt::format("this firn reads definitions of format {}, not {}", kDefinitionFormat, integer(format)))
          .help("use a newer firn");
    }
    allow_only(root,
               {"format", "name", "version", "onnx_domain", "source", "kernels", "inputs", "outputs", "attributes"});
    definition_.name = text(required(root, "name"));
    located(required(root, "name"), [&] { check_new_name(definition_.name); });
    definition_.version = integer(required(root, "version"), 1);
    if (const toml::node* domain = root.get("onnx_domain")) definition_.onnx_domain = text(*domain);

    read_kernels(required(root, "kernels"));
    if (const toml::node* attributes = root.get("attributes")) {
      for (const toml::node& entry : list(*attributes)) definition_.attributes.push_back(attribute(table(entry)));
    }
    for (const toml::node& entry : list(required(root, "inputs"))) definition_.inputs.push_back(input(table(entry)));
    for (const toml::node& entry : list(required(root, "outputs"))) definition_.outputs.push_back(output(table(entry)));
    if (definition_.selecting_input() == definition_.inputs.size() || definition_.outputs.empty()) {
      throw bad(required(root, "inputs"), "an operator needs an input of type \"T\", and an output");
    }
    read_source(root);
    definition_.host = make_host_library();
    return std::move(definition_);
  }

 private:
  [[nodiscard]] std::string place(const toml::node& node) const {
    return fmt::format("{}:{}", definition_.file.string(), node.source().begin.line);
  }

  [[nodiscard]] Diagnostic bad(const toml::node& node, const std::string& message) const {
    return error("bad-definition", "{}", message).in(place(node)).help("`firn op new` writes a commented example");
  }

  template <typename Work>
  void located(const toml::node& node, Work work) const {
    try {
      work();
    } catch (Diagnostic& problem) {
      throw problem.in(place(node));
    }
  }

  void allow_only(const toml::table& entries, const std::vector<std::string>& keys) const {
    for (const auto& [key, node] : entries) {
      if (std::ranges::find(keys, key.str()) == keys.end()) {
        throw bad(node, fmt::format("unknown key \"{}\"", key.str())).help("the keys here are " + join(keys));
      }
    }
  }

  [[nodiscard]] const toml::node& required(const toml::table& entries, const char* key) const {
    if (!entries.contains(key)) throw bad(entries, fmt::format("the key \"{}\" is missing", key));
    return *entries.get(key);
  }

  [[nodiscard]] const toml::table& table(const toml::node& node) const {
    if (!node.is_table()) throw bad(node, "expected a table");
    return *node.as_table();
  }

  [[nodiscard]] const toml::array& list(const toml::node& node) const {
    if (!node.is_array() || node.as_array()->size() > kMostEntries) {
      throw bad(node, fmt::format("expected a list of at most {} entries", kMostEntries));
    }
    return *node.as_array();
  }

  [[nodiscard]] const std::string& text(const toml::node& node) const {
    if (!node.is_string()) throw bad(node, "expected a string");
    return node.as_string()->get();
  }

  [[nodiscard]] int64_t integer(const toml::node& node, int64_t least = 0, int64_t greatest = INT32_MAX) const {
    if (!node.is_integer() || node.as_integer()->get() < least || node.as_integer()->get() > greatest) {
      throw bad(node, fmt::format("expected an integer from {} to {}", least, greatest));
    }
    return node.as_integer()->get();
  }

  [[nodiscard]] double number(const toml::node& node) const {
    if (!node.is_number()) throw bad(node, "expected a number");
    return node.is_integer() ? static_cast<double>(node.as_integer()->get()) : node.as_floating_point()->get();
  }

  /// The index of the string among `words`.
  [[nodiscard]] size_t choice(const toml::node& node, const std::vector<std::string>& words) const {
    const auto word = std::ranges::find(words, text(node));
    if (word == words.end()) throw bad(node, fmt::format("\"{}\" is not one of {}", text(node), join(words)));
    return word - words.begin();
  }

  std::string new_name(const toml::table& entry) {
    const toml::node& node = required(entry, "name");
    if (!is_c_identifier(text(node))) throw bad(node, fmt::format("\"{}\" is not an identifier", text(node)));
    if (!names_.insert(text(node)).second) throw bad(node, fmt::format("the name \"{}\" is used twice", text(node)));
    return text(node);
  }

  void read_kernels(const toml::node& node) {
    allow_only(table(node), {"float32", "int8", "int16"});
    for (const DType dtype : {DType::f32, DType::i8, DType::i16}) {
      if (const toml::node* function = table(node).get(to_string(dtype))) {
        definition_.kernels.push_back({dtype, text(*function)});
      }
    }
    if (definition_.kernels.empty()) throw bad(node, "there is no kernel");
  }

  [[nodiscard]] AttributeValue value(const toml::node& node) const {
    if (node.is_string()) return {AttributeType::text, {}, text(node)};
    if (node.is_boolean()) return {AttributeType::flag, {node.as_boolean()->get() ? 1.0 : 0.0}};
    if (!node.is_array()) return {node.is_integer() ? AttributeType::integer : AttributeType::real, {number(node)}};
    AttributeValue numbers{AttributeType::integers};
    for (const toml::node& item : *node.as_array()) {
      numbers.numbers.push_back(number(item));
      if (!item.is_integer()) numbers.type = AttributeType::reals;
    }
    return numbers;
  }

  AttributeSpec attribute(const toml::table& entry) {
    allow_only(entry, {"name", "type", "default", "min", "max"});
    AttributeSpec spec{.name = new_name(entry)};
    spec.type = static_cast<AttributeType>(
        choice(required(entry, "type"), {"int", "float", "bool", "string", "ints", "floats"}));
    if (const toml::node* least = entry.get("min")) spec.least = number(*least);
    if (const toml::node* greatest = entry.get("max")) spec.greatest = number(*greatest);
    if (const toml::node* fallback = entry.get("default")) {
      located(*fallback, [&] { spec.fallback = spec.accept(value(*fallback)); });
    }
    return spec;
  }

  /// From { same_as = "name" }.
  [[nodiscard]] size_t same_as(const toml::node& node) const {
    allow_only(table(node), {"same_as"});
    const std::string& name = text(required(table(node), "same_as"));
    const auto input = std::ranges::find(definition_.inputs, name, &TensorSpec::name);
    if (input == definition_.inputs.end()) throw bad(node, fmt::format("no input \"{}\" is defined above", name));
    return input - definition_.inputs.begin();
  }

  [[nodiscard]] ShapeRule shape_rule(const toml::node& node) const {
    if (node.is_table()) return {.same_as = same_as(node)};
    ShapeRule rule;
    for (const toml::node& size : list(node)) {
      rule.sizes.push_back(size.is_integer() ? std::to_string(integer(size, 1)) : text(size));
      located(size, [&] { check_size_expression(rule.sizes.back(), definition_); });
    }
    return rule;
  }

  [[nodiscard]] QuantRule quant_rule(const toml::node& node) const {
    if (node.is_string()) {
      if (text(node) != "calibrated") throw bad(node, "expected \"calibrated\", { same_as = ... } or { scale = ... }");
      return {};
    }
    if (table(node).contains("same_as")) {
      if (definition_.inputs[same_as(node)].dtype) throw bad(node, "that input is not of type \"T\"");
      return {.same_as = same_as(node)};
    }
    allow_only(table(node), {"scale", "zero_point"});
    const auto scale = static_cast<float>(number(required(table(node), "scale")));
    const auto zero_point = static_cast<int32_t>(integer(required(table(node), "zero_point"), INT16_MIN, INT16_MAX));
    QuantRule rule{.fixed = Quant::uniform(scale, zero_point)};
    for (const KernelSpec& kernel : definition_.kernels) {
      if (kernel.dtype != DType::f32) located(node, [&] { validate({kernel.dtype, {}, rule.fixed}); });
    }
    return rule;
  }

  TensorSpec tensor(const toml::table& entry) {
    static constexpr std::optional<DType> kTypes[] = {std::nullopt, DType::f32, DType::i32, DType::boolean};
    TensorSpec spec{.name = new_name(entry)};
    spec.dtype = kTypes[choice(required(entry, "type"), {"T", "float32", "int32", "bool"})];
    if (const toml::node* layout = entry.get("layout"))
      spec.channels_last = choice(*layout, {"any", "channels_last"}) == 1;
    if (const toml::node* shape = entry.get("shape")) spec.shape = shape_rule(*shape);
    return spec;
  }

  TensorSpec input(const toml::table& entry) {
    allow_only(entry, {"name", "type", "layout", "rank", "shape"});
    TensorSpec spec = tensor(entry);
    if (const toml::node* rank = entry.get("rank")) spec.rank = integer(*rank, 0, limits::kRank);
    return spec;
  }

  TensorSpec output(const toml::table& entry) {
    allow_only(entry, {"name", "type", "layout", "shape", "quantization"});
    TensorSpec spec = tensor(entry);
    if (!spec.shape) throw bad(entry, "the key \"shape\" is missing");
    const bool may_be_quantized = !spec.dtype && definition_.kernels.back().dtype != DType::f32;
    if (may_be_quantized || entry.contains("quantization")) spec.quant = quant_rule(required(entry, "quantization"));
    if (spec.dtype && entry.contains("quantization")) throw bad(entry, "only an output of type \"T\" is quantized");
    return spec;
  }

  void read_source(const toml::table& root) {
    const toml::node& source = required(root, "source");
    located(source, [&] {
      definition_.source = read_kernel_source(path_inside(definition_.file.parent_path(), text(source)));
    });
    for (const KernelSpec& kernel : definition_.kernels) {
      if (!definition_.source.names.contains(kernel.function)) {
        throw bad(required(root, "kernels"),
                  fmt::format("{} defines no function \"{}\"", text(source), kernel.function));
      }
    }
  }

  Definition definition_;
  std::set<std::string> names_;
};

}  // namespace

Definition read_definition(const Path& file) {
  const std::string text = read_file(file);
  if (text.size() > kDefinitionBytes) {
    throw error("limit", "a definition may have at most {} bytes", kDefinitionBytes).in(file.string());
  }
  try {
    return DefinitionReader(file).read(toml::parse(text));
  } catch (const toml::parse_error& problem) {
    throw error("bad-definition", "this is not valid TOML: {}", problem.description())
        .in(fmt::format("{}:{}", file.string(), problem.source().begin.line));
  }
}

}  // namespace firn::custom
