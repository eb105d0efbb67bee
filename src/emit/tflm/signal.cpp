#include "emit/tflm/signal.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "ops/tflm_signal.h"

namespace firn::tflm {
namespace {

/// The kernels read their options by position among the sorted names, so each one is written.
struct SignalUse {
  std::string_view name;
  std::vector<std::pair<const char*, int64_t>> options;
};

std::optional<SignalUse> signal_use(const Node& node) {
  namespace signal_ops = ops::tflm_signal;
  const Op& op = node.op;
  if (const auto* window = op.as<signal_ops::Window>()) return SignalUse{"SignalWindow", {{"shift", window->shift}}};
  if (op.as<signal_ops::AutoScale>() != nullptr) return SignalUse{"SignalFftAutoScale"};
  if (const auto* fft = op.as<signal_ops::Fft>()) {
    const auto type = static_cast<int64_t>(tflite::tensor_type(node.output().dtype()));
    return SignalUse{fft->inverse ? "SignalIrfft" : "SignalRfft", {{"T", type}, {"fft_length", fft->length}}};
  }
  if (const auto* energy = op.as<signal_ops::Energy>()) {
    return SignalUse{"SignalEnergy", {{"end_index", energy->end}, {"start_index", energy->first}}};
  }
  if (op.as<signal_ops::FilterBank>() != nullptr)
    return SignalUse{"SignalFilterBank", {{"num_channels", node.output().size(0)}}};
  if (op.as<signal_ops::SquareRoot>() != nullptr) return SignalUse{"SignalFilterBankSquareRoot"};
  if (const auto* noise = op.as<signal_ops::SubtractNoise>()) {
    return SignalUse{"SignalFilterBankSpectralSubtraction",
                     {{"alternate_one_minus_smoothing", noise->old_weights[1]},
                      {"alternate_smoothing", noise->new_weights[1]},
                      {"clamping", noise->clamps ? 1 : 0},
                      {"min_signal_remaining", noise->least_share},
                      {"num_channels", node.output().size(0)},
                      {"one_minus_smoothing", noise->old_weights[0]},
                      {"smoothing", noise->new_weights[0]},
                      {"smoothing_bits", noise->estimate_bits},
                      {"spectral_subtraction_bits", noise->weight_bits}}};
  }
  if (const auto* gain = op.as<signal_ops::Pcan>()) return SignalUse{"SignalPCAN", {{"snr_shift", gain->shift}}};
  if (const auto* log = op.as<signal_ops::Log>()) {
    return SignalUse{"SignalFilterBankLog", {{"input_correction_bits", log->shift}, {"output_scale", log->scale}}};
  }
  return std::nullopt;
}

}  // namespace

bool is_noise_estimate(const Graph& graph, const State& state) {
  const Node* node = graph.sole_reader(state.current);
  return node != nullptr && node->op.as<ops::tflm_signal::SubtractNoise>() != nullptr &&
         node->inputs[1] == state.current && node->outputs[1] == state.next &&
         state.initial == Tensor(state.current.type());
}

bool write_signal_operator(ModelBuilder& out, const Graph& graph, const Node& node, const Operands& operands) {
  const std::optional<SignalUse> use = signal_use(node);
  if (!use) return false;
  Values inputs = node.inputs;
  if (node.op.as<ops::tflm_signal::SubtractNoise>() != nullptr) {
    const auto state = std::ranges::find(graph.states(), inputs.back(), &State::current);
    if (state == graph.states().end() || !is_noise_estimate(graph, *state)) {
      throw error("tflm-operator", "TFLM's spectral subtraction keeps its estimate to itself, and starts it at zero");
    }
    inputs.pop_back();
  }
  TensorIndices tensors;
  for (const Value input : inputs) tensors.push_back(operands.tensor_of(input));
  flexbuffers::Builder options;
  options.Map([&] {
    for (const auto& [name, value] : use->options) options.Int(name, value);
  });
  options.Finish();
  tflite::Operator& op = out.add(tflite::Builtin::CUSTOM, tensors, operands.outputs);
  op.custom_name = use->name;
  op.custom_options.emplace(options.GetBuffer().begin(), options.GetBuffer().end());
  return true;
}

}  // namespace firn::tflm
