#include "data/expectations.h"

#include <algorithm>
#include <cmath>

#include "ops/binary.h"
#include "ops/convert.h"

namespace firn::data {
namespace {

/// What a model does to an input before it computes anything else. Each pair is the least and the greatest over the
/// channels.
struct Preamble {
  std::pair<float, float> gain{1, 1};
  std::pair<float, float> subtracted{0, 0};  // before any gain
  std::optional<Type> grid;                  // the first quantized type, if no arithmetic precedes it

  [[nodiscard]] bool has_gain() const { return gain != std::pair(1.0F, 1.0F); }
  [[nodiscard]] bool gain_within(float least, float most) const { return gain.first >= least && gain.second <= most; }
};

/// Adds `node`, which reads `value`, to `preamble`; false if it is more than scaling and moving.
bool extend(Preamble& preamble, const Node& node, Value value) {
  const auto* binary = node.op.as<ops::Binary>();
  if (binary == nullptr) {
    const Grid grid = node.op.traits().grid;
    return grid == Grid::picked || grid == Grid::shared || node.op.as<ops::Cast>() != nullptr ||
           node.op.as<ops::Convert>() != nullptr;
  }
  using enum ops::Binary::Kind;
  const bool is_first = node.inputs[0] == value;
  const Tensor* other = node.inputs[is_first ? 1 : 0].constant();
  if (other == nullptr || other->count() == 0 || binary->kind > div) return false;
  if (!is_first && (binary->kind == sub || binary->kind == div)) return false;
  const Tensor real = other->type().is_quantized() ? ops::converted(*other, {DType::f32}) : *other;
  const auto [least, most] = std::ranges::minmax(real.to_floats());
  auto& [low, high] = preamble.gain;
  if (binary->kind == mul) preamble.gain = {low * least, high * most};
  if (binary->kind == div) preamble.gain = {low / most, high / least};
  if (binary->kind == sub && !preamble.has_gain()) preamble.subtracted = {least, most};
  if (binary->kind == add && !preamble.has_gain()) preamble.subtracted = {-most, -least};
  return true;
}

/// One for each way from `input` into the model; none if there are too many.
std::vector<Preamble> preambles_of(const Graph& graph, Value input) {
  constexpr int kMostSteps = 200;
  std::vector<Preamble> ends;
  std::vector<std::pair<Value, Preamble>> open = {{input, {}}};
  for (int step = 0; !open.empty(); ++step) {
    if (step == kMostSteps) return {};
    auto [value, preamble] = open.back();
    open.pop_back();
    const bool is_untouched = !preamble.has_gain() && preamble.subtracted == Preamble().subtracted;
    const Type& type = value.type();
    if (is_untouched && !preamble.grid && type.is_quantized() && !type.quant.per_axis()) preamble.grid = type;
    if (graph.is_result(value)) ends.push_back(preamble);
    for (const Node* reader : graph.readers(value)) {
      Preamble longer = preamble;
      if (!extend(longer, *reader, value)) {
        ends.push_back(preamble);
        continue;
      }
      for (const Value output : reader->outputs) open.emplace_back(output, longer);
    }
  }
  return ends;
}

std::pair<float, float> real_range(const Type& type) {
  const auto [least, most] = range_of(type.dtype);
  const auto real = [&](int64_t stored) {
    return static_cast<float>(stored - type.quant.zero_point()) * type.quant.scale();
  };
  return {real(least), real(most)};
}

/// As a division by 255 or by a deviation such as 58 does, or the subtraction of a mean such as 124.
bool shrinks_pixels(const Preamble& preamble) {
  const bool centres = preamble.subtracted.first >= 32 && preamble.subtracted.second <= 224;
  return centres || preamble.gain_within(1.0F / 300, 1.0F / 32);
}

/// The scaling that spreads pixels over all of a grid, if that has a range which is usual for images.
std::optional<PixelScaling> scaling_of_grid(const Type& grid) {
  const auto [least, most] = real_range(grid);
  for (const PixelScaling usual : {PixelScaling{0, 1}, {0, 255}, {127.5F, 127.5F}, {128, 1}, {127.5F, 255}}) {
    const auto is_near = [&](float real, float pixel) {
      return std::abs(real * usual.deviation + usual.mean - pixel) <= 2;
    };
    if (is_near(least, 0) && is_near(most, 255)) return usual;
  }
  return std::nullopt;
}

std::optional<PixelScaling> pixel_scaling(const Type& input, const std::vector<Preamble>& preambles) {
  if (!input.is_float() && !input.is_quantized()) return PixelScaling{};
  if (preambles.empty()) return std::nullopt;
  if (std::ranges::all_of(preambles, shrinks_pixels)) return PixelScaling{};
  const std::optional<Type>& grid = preambles.front().grid;
  if (!grid) return std::nullopt;
  const std::optional<PixelScaling> usual = scaling_of_grid(*grid);
  if (input.dtype != DType::u8 && !(usual && input.dtype == DType::i8)) return usual;
  // The pixels are the stored bytes, less 128 for int8.
  return PixelScaling{static_cast<float>(grid->quant.zero_point() - range_of(input.dtype).first),
                      1 / grid->quant.scale()};
}

bool takes_pcm(const Preamble& preamble) {
  constexpr float kFarAboveOne = 256;
  return preamble.gain_within(1.0F / 33000, 1.0F / 32000) ||
         (preamble.grid && real_range(*preamble.grid).second > kFarAboveOne);
}

}  // namespace

std::vector<InputExpectation> input_expectations(const Graph& graph) {
  std::vector<InputExpectation> all;
  for (const Port& input : graph.inputs()) {
    const std::vector<Preamble> preambles = preambles_of(graph, input.value);
    all.push_back({pixel_scaling(input.value.type(), preambles),
                   !preambles.empty() && std::ranges::all_of(preambles, takes_pcm)});
  }
  return all;
}

}  // namespace firn::data
