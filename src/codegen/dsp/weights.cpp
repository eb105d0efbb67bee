#include "codegen/dsp/weights.h"

namespace firn::codegen::dsp {
namespace {

using Weights = std::span<const int64_t>;

uint32_t halfwords(int64_t low, int64_t high) { return static_cast<uint32_t>((low & 0xFFFF) | high * 0x10000); }

constexpr uint32_t kTopNibbles = 0xF000F000;

}  // namespace

const WeightLoader& int16_weights() {
  static constexpr WeightLoader kLoader{.pack = [](Weights w) { return halfwords(w[0], w[1]); },
                                        .operand = [](Thumb2&, const Reg& word, int64_t, const Reg&) { return word; }};
  return kLoader;
}

const WeightLoader& int8_weights() {
  static constexpr WeightLoader kLoader{
      .parts = 2,
      .spares = 1,
      .pack = [](Weights w) { return halfwords(256 * w[2] + (w[0] & 0xFF), 256 * w[3] + (w[1] & 0xFF)); },
      .operand =
          [](Thumb2& a, const Reg& word, int64_t part, const Reg&) {
            Reg pair = part == 0 ? a.take("") : word;
            a("sxtb16", pair, shifted(word, "ror", part == 0 ? 0 : 8));
            return pair;
          }};
  return kLoader;
}

// Each nibble in turn is the top of its halfword, which gives it its sign.
const WeightLoader& int4_weights() {
  static constexpr WeightLoader kLoader{.parts = 4,
                                        .scale_bits = 12,
                                        .spares = 1,
                                        .mask = kTopNibbles,
                                        .pack =
                                            [](Weights w) {
                                              const auto half = [&](size_t i) {
                                                return (w[i] & 15) << 12 | (w[i + 2] & 15) << 8 | (w[i + 4] & 15) << 4 |
                                                       (w[i + 6] & 15);
                                              };
                                              return halfwords(half(0), half(1));
                                            },
                                        .operand =
                                            [](Thumb2& a, const Reg& word, int64_t part, const Reg& mask) {
                                              Reg pair = part < 3 ? a.take("") : word;
                                              if (mask) {
                                                a("and", pair, mask, shifted(word, "lsl", 4 * static_cast<int>(part)));
                                                return pair;
                                              }
                                              if (part > 0) a("lsl", word, word, 4);
                                              a("and", pair, word, kTopNibbles);
                                              return pair;
                                            }};
  return kLoader;
}

const WeightLoader& folded_weights() {
  static constexpr WeightLoader kLoader{
      .parts = 2,
      .scale_bits = 8,
      .pack = [](Weights w) { return halfwords(256 * w[0] - w[2], w[3] - 256 * w[1]); },
      .operand =
          [](Thumb2& a, const Reg& word, int64_t part, const Reg&) {
            if (part == 1) a("sxtb16", word, shifted(word, "ror", 16));
            return word;
          }};
  return kLoader;
}

}  // namespace firn::codegen::dsp
