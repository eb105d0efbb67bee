#include "import/onnx/table.h"

#include <algorithm>
#include <map>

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

const RowsByName& all_rows() {
  static const RowsByName rows = [] {
    RowsByName result;
    for (const OperatorRows family :
         {attention_operators(), constant_operators(), control_operators(), convolution_operators(),
          detection_operators(), elementwise_operators(), indexing_operators(), matrix_operators(),
          movement_operators(), normalization_operators(), pooling_operators(), quantized_operators(),
          recurrent_operators(), reduction_operators(), resize_operators(), sequence_operators(), signal_operators()}) {
      for (const OperatorRow& row : family) result[{"", row.name}] = &row;
    }
    for (const OperatorRow& row : microsoft_operators()) result[{kMicrosoftDomain, row.name}] = &row;
    for (const OperatorRow& row : qonnx_operators()) result[{kQonnxDomain, row.name}] = &row;
    for (const OperatorRows family : {machine_operators(), preprocessing_operators(), tree_operators()}) {
      for (const OperatorRow& row : family) result[{kClassicalDomain, row.name}] = &row;
    }
    return result;
  }();
  return rows;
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
  std::map<std::string_view, std::vector<std::string>> by_limits;
  for (const auto& [key, row] : onnx_import::all_rows()) {
    by_limits[row->limits].push_back(fmt::format("{}{}{}", key.first, key.first.empty() ? "" : ".", key.second));
  }
  std::vector<std::string> lines;
  for (const auto& [limits, names] : by_limits) {
    lines.push_back(fmt::format("| {} | {} |\n", join(names), limits.empty() ? "none" : limits));
  }
  std::sort(lines.begin() + 1, lines.end());
  return "| operators | limits |\n|---|---|\n" + join(lines, "");
}

}  // namespace firn
