#include "import/onnx/importer.h"

#include <algorithm>

#include "custom/registry.h"
#include "import/common/open_rows.h"
#include "import/onnx/custom.h"
#include "import/onnx/model/model.h"
#include "import/onnx/signature.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

bool has_all_inputs(const Site& site) {
  for (int i = 0; i < site.node.input_size(); ++i) {
    if (!site.node.input(i).empty() && !site.has(i)) return false;
  }
  return true;
}

/// The quantization of the inputs that a node moves, if they all have one; constants take on any.
std::optional<Element> shared_quantization(const Site& site, std::string_view kinds) {
  std::optional<Element> shared;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] != 'M' || !site.has(i) || site[i].constant() != nullptr) continue;
    if (!site[i].type().is_quantized() || (shared && *shared != site[i].type().element())) return std::nullopt;
    shared = site[i].type().element();
  }
  return shared;
}

/// Quantized data that a node only moves is dequantized before it and quantized after it, which is exact and lets
/// the quantizer see the usual pattern. Other operators compute on the stored integers, as ONNX defines them.
Items import_with_plain_inputs(const OperatorRow& row, Site& site, std::string_view kinds) {
  const std::optional<Element> moved = shared_quantization(site, kinds);
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (!site[i] || kinds[i] == 'A') continue;
    Value& value = site.items[i].value;
    if (moved && kinds[i] == 'M') {
      if (value.constant() != nullptr)
        value = site.b.constant(value.constant()->viewed_as(value.type().with_element(*moved)));
      value = ops::convert(site.b, value, {DType::f32});
    } else if (value.type().is_quantized()) {
      value = site.b.add(ops::Cast{value.dtype()}, {value});
    }
  }
  if (moved) site.stored_zero = -moved->quant.scale() * static_cast<float>(moved->quant.zero_point());
  site.asked_inputs.clear();
  Items results = row.import(site);
  check_all_read(row, site);
  for (Item& result : results) {
    if (moved && result.value && result.value.type().is_float())
      result.value = ops::convert(site.b, result.value, *moved);
  }
  return results;
}

/// A result has the ONNX type of the inputs that it is made from, where the IR holds both alike.
int32_t result_data_type(const Site& site, std::string_view kinds, DType dtype) {
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (!site.has(i) || !is_shared_kind(kinds[i])) continue;
    if (dtype_for(site.items[i].data_type) == dtype) return site.items[i].data_type;
  }
  return onnx::data_type_of(dtype);
}

}  // namespace

Item Scope::find(const std::string& name) {
  if (const auto own = items_.find(name); own != items_.end()) return own->second;
  if (outer_ == nullptr) return {};
  Item item = outer_->find(name);
  if (&outer_->builder_ == &builder_) return item;
  if (item.value) item.value = capture(name, item.value);
  if (item.sequence) {
    for (Value& element : *item.sequence) element = capture(name, element);
  }
  bind(name, item);
  return item;
}

Value Scope::capture(const std::string& name, Value outer) {
  if (outer.constant() != nullptr) return builder_.constant(*outer.constant());
  captured_.push_back(outer);
  return builder_.input(name, outer.type());
}

Importer::Importer(const ModelProto& model, const ImportOptions& options, Diagnostics& diagnostics,
                   Unsupported unsupported)
    : model_(model),
      options_(options),
      diagnostics_(&diagnostics),
      unsupported_(unsupported),
      shared_(std::make_shared<Shared>(
          Shared{count_reads(model.graph()), diagnostics, unsupported == Unsupported::warning})) {
  for_each_node(model.graph().node(),
                [&](const NodeProto& node) { shared_->has_suppression |= is_operator(node, "NonMaxSuppression"); });
}

Item Importer::constant(Builder& b, const TensorProto& tensor) {
  if (tensor.data_type() != TensorProto::STRING) return {b.constant(onnx::to_tensor(tensor)), tensor.data_type()};
  return strings(b, {tensor.dims().begin(), tensor.dims().end()},
                 {tensor.string_data().begin(), tensor.string_data().end()});
}

Item Importer::strings(Builder& b, const Shape& shape, const std::vector<std::string>& texts) {
  if (element_count(shape) != std::ssize(texts))
    throw invalid("{} strings do not fill the shape {}", texts.size(), to_string(shape));
  Ints indices;
  for (const std::string& text : texts) {
    indices.push_back(shared_->strings.try_emplace(text, std::ssize(shared_->strings)).first->second);
  }
  return {ops::int_constant(b, shape, indices), TensorProto::STRING};
}

std::vector<std::string> Importer::listed_strings() const {
  std::vector<std::string> list(shared_->strings.size());
  for (const auto& [text, index] : shared_->strings) list[index] = text;
  return list;
}

Value Importer::sizes_of(Builder& b, Value x) const {
  return shared_->has_suppression ? sizes_in_use(b, x, DType::i64) : ops::int_constant(b, {x.rank()}, x.shape());
}

Importer Importer::trial(Diagnostics& diagnostics) const {
  Importer copy = *this;
  copy.diagnostics_ = &diagnostics;
  copy.unsupported_ = Unsupported::error;
  copy.reported_.clear();
  return copy;
}

void Importer::count_step() {
  if (++shared_->steps <= limits::kNodes) return;
  shared_->diagnostics.add(
      error("limit", "the graph has over {} nodes once its loops are unrolled", with_commas(limits::kNodes))
          .help("use a smaller model, or fewer loop steps"));
  throw AlreadyReported();
}

void Importer::report(Diagnostic diagnostic) {
  // A missing operator is named once, and so is a problem in a loop's body.
  const std::string place =
      diagnostic.code.ends_with("-operator") || diagnostic.code == "unknown-custom-op" ? "" : diagnostic.place;
  if (!reported_.insert(diagnostic.message + place).second) return;
  const bool valid = diagnostic.code.starts_with("unsupported") || diagnostic.code == "not-constant" ||
                     diagnostic.code == "unknown-custom-op";
  if (valid && unsupported_ == Unsupported::warning) diagnostic.severity = Severity::warning;
  diagnostics_->add(std::move(diagnostic));
  if (diagnostics_ == &shared_->diagnostics && std::ssize(reported_) > limits::kErrors) diagnostics_->stop_on_errors();
}

Items Importer::import_graph(const GraphProto& graph, Scope& scope) {
  const Origin outer = scope.builder().origin();
  import_initializers(graph, scope);
  for (const NodeProto& node : graph.node()) import_node(node, scope);
  scope.builder().set_origin(outer);
  Items outputs;
  for (const ValueInfoProto& output : graph.output()) outputs.push_back(scope.find(output.name()));
  return outputs;
}

void Importer::import_initializers(const GraphProto& graph, Scope& scope) {
  for (const TensorProto& initializer : graph.initializer()) {
    try {
      scope.bind(initializer.name(), constant(scope.builder(), initializer));
    } catch (Diagnostic& problem) {
      report(problem.at(fmt::format("initializer \"{}\"", initializer.name())));
    }
  }
}

void Importer::import_node(const NodeProto& node, Scope& scope) {
  count_step();
  const std::string domain = domain_name(node.domain());
  Site site{scope.builder(), node, opset_version(model_, domain), {}, *this, scope};
  site.b.set_origin(origin_of(node));
  Items results;
  try {
    for (const std::string& input : node.input()) site.items.push_back(input.empty() ? Item{} : scope.find(input));
    // QONNX's own tools do not ask for its opset.
    if (domain == kQonnxDomain) site.opset = std::max<int64_t>(site.opset, 1);
    if (domain == kChannelsLastDomain) site.opset = opset_version(model_, "");
    if (site.opset == 0) {
      throw error("bad-version", "the model imports no opset for the domain \"{}\"",
                  domain.empty() ? "ai.onnx" : domain)
          .help("add it to the model's opset_import");
    }
    const OperatorRow* row = find_operator(domain, node.op_type());
    results = row != nullptr ? import_operator(*row, site) : import_unlisted(site);
  } catch (Diagnostic& problem) {
    report(problem.at(origin_of(node)));
  }
  results.resize(node.output_size());
  for (int i = 0; i < node.output_size(); ++i) scope.bind(node.output(i), std::move(results[i]));
}

Items Importer::import_operator(const OperatorRow& row, Site& site) {
  std::vector<Diagnostic> problems = check_signature(row, site.node, site.opset);
  for (Diagnostic& problem : problems) report(problem.at(origin_of(site.node)));
  if (!problems.empty() || !has_all_inputs(site)) return {};
  const std::string kinds = check_input_types(row, site);
  Items results = import_with_plain_inputs(row, site, kinds);
  for (size_t i = results.size(); i < site.output_count(); ++i) {
    if (!site.wants(i)) continue;
    throw error("unsupported", "the node's output {} (\"{}\") has no value in inference", i,
                site.node.output(static_cast<int>(i)))
        .help("leave it out with --outputs, or export the model in evaluation mode");
  }
  for (Item& result : results) {
    if (result.value && result.data_type == 0) result.data_type = result_data_type(site, kinds, result.value.dtype());
  }
  return results;
}

/// An operator that the table lacks. Inputs may be unknown here, so that every such operator gets named.
Items Importer::import_unlisted(Site& site) {
  const std::string domain = domain_name(site.node.domain());
  const std::string& name = site.node.op_type();
  if (const auto definition = custom::find_definition(options_.custom_ops, name)) {
    return has_all_inputs(site) ? import_custom(site, definition) : Items{};
  }
  if (domain.empty() || domain == kMicrosoftDomain || domain.starts_with("ai.onnx"))
    throw missing_operator(domain, name);
  throw custom::undefined_operator(options_.custom_ops, name).note(fmt::format("its domain is \"{}\"", domain));
}

}  // namespace firn::onnx_import
