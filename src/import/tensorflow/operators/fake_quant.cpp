// The nodes of quantization-aware training. They become a conversion to integers and back.
#include "import/tensorflow/operators/rules.h"
#include "ops/trained_grid.h"

namespace firn::tensorflow {
namespace {

Value fake_quantized(const Call& c, std::vector<float> lows, std::vector<float> highs) {
  const Attributes& options = c.attributes();
  return ops::round_to_ranges(
      c.b, c.in(0), {std::move(lows), std::move(highs), options.integer("num_bits", 8), options.flag("narrow_range")});
}

Results with_range_attributes(const Call& c) {
  return fake_quantized(c, {c.attributes().real("min", -6)}, {c.attributes().real("max", 6)});
}

Results with_range_inputs(const Call& c) {
  constexpr std::string_view kWhat = "the quantization range";
  return fake_quantized(c, ops::require_constant(c.in(1), kWhat).to_floats(),
                        ops::require_constant(c.in(2), kWhat).to_floats());
}

}  // namespace

RuleTable fake_quant_rules() {
  return {
      {"FakeQuantWithMinMaxArgs", with_range_attributes},
      {"FakeQuantWithMinMaxVars", with_range_inputs},
      {"FakeQuantWithMinMaxVarsPerChannel", with_range_inputs},
  };
}

}  // namespace firn::tensorflow
