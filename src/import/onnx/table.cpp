#include "import/onnx/table.h"

#include <algorithm>
#include <map>
#include <set>

#include "import/onnx/import.h"
#include "import/onnx/model/graphs.h"
#include "support/text.h"

namespace firn::onnx_import {
namespace {

/// The standard operators that have no row.
constexpr std::string_view kLackedOperators =
    "AffineGrid Bernoulli BitCast BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CausalConvWithState Col2Im CumProd "
    "DeformConv DequantizePacked Det GridSample GroupedMatMul ImageDecoder LinearAttention LogCumSumExp MaxRoiPool "
    "MaxUnpool MelWeightMatrix Multinomial NegativeLogLikelihoodLoss Optional OptionalGetElement "
    "OptionalHasElement Pack RandomNormal RandomNormalLike RandomUniform RandomUniformLike RegexFullMatch RoiAlign "
    "SequenceMap SoftmaxCrossEntropyLoss StringConcat StringNormalizer StringSplit TensorScatter TfIdfVectorizer "
    "Unique Unpack";

using RowsByName = std::map<std::pair<std::string_view, std::string_view>, const OperatorRow*>;

/// One line of the manual.
struct OperatorGroup {
  std::string_view title;
  std::string_view domain;
  std::vector<OperatorRows> families;
};

std::vector<OperatorGroup> operator_groups() {
  return {
      {"Layers", "", {convolution_operators(), matrix_operators(), pooling_operators(), resize_operators()}},
      {"Normalization", "", {normalization_operators()}},
      {"Recurrence and attention", "", {recurrent_operators(), attention_operators()}},
      {"Elementwise", "", {elementwise_operators()}},
      {"Reductions", "", {reduction_operators()}},
      {"Movement", "", {movement_operators()}},
      {"Indexing", "", {indexing_operators()}},
      {"Constants and shapes", "", {constant_operators()}},
      {"Control flow and sequences", "", {control_operators(), sequence_operators()}},
      {"Quantization", "", {quantized_operators()}},
      {"Signals", "", {signal_operators()}},
      {"Detection", "", {detection_operators()}},
      {"Classical models", kClassicalDomain, {machine_operators(), preprocessing_operators(), tree_operators()}},
      {"ONNX Runtime's own", kMicrosoftDomain, {microsoft_operators()}},
      {"QONNX", kQonnxDomain, {qonnx_operators()}},
      {"QONNX, channels last", kChannelsLastDomain, {channels_last_operators()}},
  };
}

const RowsByName& all_rows() {
  static const RowsByName rows = [] {
    RowsByName result;
    for (const OperatorGroup& group : operator_groups()) {
      for (const OperatorRows family : group.families) {
        for (const OperatorRow& row : family) result[{group.domain, row.name}] = &row;
      }
    }
    return result;
  }();
  return rows;
}

/// An item of a Markdown list, wrapped as the manual is.
std::string group_item(const OperatorGroup& group) {
  constexpr size_t kLineWidth = 120;
  std::set<std::string_view> names;
  for (const OperatorRows family : group.families) {
    for (const OperatorRow& row : family) names.insert(row.name);
  }
  std::vector<std::string> lines{
      fmt::format("- **{}**{}:", group.title, group.domain.empty() ? "" : fmt::format(" (`{}`)", group.domain))};
  for (const std::string_view name : names) {
    if (lines.back().size() + name.size() + 2 > kLineWidth) lines.emplace_back(" ");
    lines.back() += fmt::format(" {}{}", name, name == *names.rbegin() ? "" : ",");
  }
  return join(lines, "\n") + "\n";
}

}  // namespace

const OperatorRow* find_operator(std::string_view domain, std::string_view name) {
  const auto row = all_rows().find({domain, name});
  return row == all_rows().end() ? nullptr : row->second;
}

Diagnostic missing_operator(const std::string& domain, const std::string& name) {
  const std::string cut = "cut it off with --outputs or --inputs and do that step in the firmware";
  if (!domain.empty()) {
    return error("unsupported-operator", "firn has no definition of the operator {} of domain \"{}\"", name, domain)
        .help(fmt::format("define it (`firn op new`, then --ops DIR), or {}", cut));
  }
  std::vector<std::string> standard = split(kLackedOperators, ' ');
  if (std::ranges::count(standard, name) > 0) {
    return error("unsupported-operator", "firn does not support the operator {}", name)
        .note("the node is valid ONNX")
        .help(cut);
  }
  for (const auto& [key, row] : all_rows()) {
    if (key.first.empty()) standard.emplace_back(key.second);
  }
  const std::vector<std::string> near = near_matches(name, standard);
  return error("unknown-operator", "\"{}\" is not an operator of ONNX", name)
      .help(near.empty() ? "a custom operator needs a domain of its own, and a definition given with --ops DIR"
                         : fmt::format("did you mean {}?", join(near, " or ")));
}

}  // namespace firn::onnx_import

namespace firn {

std::string onnx_operator_table() {
  std::string list;
  for (const auto& group : onnx_import::operator_groups()) list += onnx_import::group_item(group);
  std::map<std::string_view, std::vector<std::string>> by_limits;
  for (const auto& [key, row] : onnx_import::all_rows()) {
    if (!row->limits.empty()) by_limits[row->limits].emplace_back(key.second);
  }
  std::set<std::string> lines;
  for (const auto& [limits, names] : by_limits) lines.insert(fmt::format("| {} | {} |\n", join(names), limits));
  return list + "\n| operators | limits |\n|---|---|\n" + join(std::vector(lines.begin(), lines.end()), "");
}

}  // namespace firn
