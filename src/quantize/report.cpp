#include "quantize/report.h"

#include <algorithm>
#include <cmath>

#include "ops/composite/spectrogram.h"
#include "ops/convert.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

Reason reason_for(const Node& node, const Plan& plan, const Choice& asked, Precision used) {
  if (asked.reason != Reason::none && asked.reason != Reason::neighbours && asked.precision == used)
    return asked.reason;
  if (node.op.as<ops::Spectrogram>() != nullptr) return Reason::front_end;
  const bool has_grid = is_weighted(node) && !node.inputs[1].quant().empty();
  if (has_grid || plan.pinned.contains(node.output())) return Reason::trained;
  if (used == Precision::int8) return Reason::none;
  const Precision* demand = find_entry(plan.demands, node.output());
  if (demand != nullptr && *demand == used) return Reason::sensitive;
  return used == Precision::float32 && !selects_elements(node) ? Reason::no_integer_form : Reason::neighbours;
}

std::vector<TensorError> layer_errors(const Findings& findings) {
  const Plan plan = findings.calibration.plan(findings.precisions);
  const std::vector<Place>& places = findings.calibration.places();
  std::vector<TensorError> layers;
  ValueMap<double> known_db;
  for (size_t i = 0; i < places.size() && places[i].layer() != nullptr; ++i) {
    const Node& node = *places[i].layer();
    const Outcome* built = find_entry(findings.lowered.layers, node.output());
    const std::optional<Outcome>& tried = findings.trial.layers[i];
    if (built == nullptr || !built->element || !tried) continue;
    const double sqnr_db = known_db[node.outputs.back()] = tried->noise.sqnr_db();
    if (only_moves(node) || node.op.as<ops::Convert>() != nullptr) continue;

    std::optional<double> before;
    const Chain* chain = find_entry(plan.chains, node.output());
    for (const Value input : chain != nullptr ? Values{chain->root} : node.inputs) {
      if (const double* known = find_entry(known_db, input)) before = std::min(before.value_or(*known), *known);
    }
    // An input such as an 8-bit image can be exact, but no computed int8 tensor is better than this.
    const double best_db = built->element->dtype == DType::i8 ? 50 : 98;
    layers.push_back({node.origin.name(), std::string(node.op.name()), built->element->dtype, sqnr_db,
                      std::max(std::min(before.value_or(sqnr_db), best_db) - sqnr_db, 0.0),
                      Choice{built->precision, reason_for(node, plan, findings.precisions[i], built->precision),
                             findings.precisions[i].one_scale}});
  }
  return layers;
}

void add_output_errors(const Findings& findings, size_t output, TensorError& figures) {
  const Goal& goal = findings.examiner.goal();
  const Outputs& exact = findings.examiner.exact();
  // Noise comes in rare bursts, which few samples tend to miss. So one standard error is added to it.
  Noise noise;
  double squares = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    const Noise own = Noise::between(exact[i][output], findings.trial.outputs[i][output]);
    noise += own;
    squares += own.error * own.error;
  }
  noise.error += std::sqrt(squares);
  figures.sqnr_db = noise.sqnr_db();
  for (size_t q = 0; q < goal.quantities().size(); ++q) {
    const Goal::Quantity& quantity = goal.quantities()[q];
    if (quantity.tap.output != output) continue;
    if (quantity.kind == Goal::Quantity::Kind::classes) {
      figures.agreement = class_agreement(exact, findings.trial.outputs, quantity.tap.measured);
    } else if (quantity.kind == Goal::Quantity::Kind::column) {
      const double own = goal.sqnr_db(q, findings.trial.excess[q]);
      figures.column_sqnr_db = std::min(figures.column_sqnr_db.value_or(own), own);
    }
  }
}

}  // namespace

Report make_report(const Findings& findings, int64_t samples) {
  Report report{samples, samples > 1 ? std::ssize(findings.examiner.exact()) : 0, layer_errors(findings)};
  const Graph& graph = findings.lowered.graph;
  size_t place = findings.precisions.size() - graph.inputs().size() - graph.outputs().size();
  const auto about = [&](const Port& port) {
    const Reason reason = findings.precisions[place++].reason;
    const Choice choice{precision_of(port.value.dtype()), reason == Reason::neighbours ? Reason::none : reason};
    return TensorError{.name = port.name, .dtype = port.value.dtype(), .choice = choice};
  };
  for (const Port& port : graph.inputs()) {
    TensorError input = about(port);
    if (is_real(port.value)) report.inputs.push_back(std::move(input));
  }
  for (size_t k = 0; k < graph.outputs().size(); ++k) {
    TensorError output = about(graph.outputs()[k]);
    if (!is_real(graph.outputs()[k].value)) continue;
    add_output_errors(findings, k, output);
    report.outputs.push_back(std::move(output));
  }
  return report;
}

}  // namespace firn::quantize
