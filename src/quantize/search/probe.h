// What one source of noise does to the outputs, when all else is float.
#pragma once

#include "quantize/search/examiner.h"
#include "quantize/search/sources.h"
#include "quantize/weights/weights.h"

namespace firn::quantize {

class Prober {
 public:
  /// Each of about `probes` takes so few samples that all together take `work`; see evaluation_work().
  Prober(const Examiner& examiner, size_t probes, int64_t work);

  /// The source is one of the examiner's first fold. `precision` is not float.
  [[nodiscard]] Excess measure(const Source& source, Precision precision) const;
  /// With these operands in place of the layer's constants.
  [[nodiscard]] Excess measure(const Node& layer, const std::vector<Tensor>& constants) const;

 private:
  [[nodiscard]] Excess run(const Graph& graph, const data::Samples& samples) const;

  const Goal& goal_;
  const Examiner::Fold& fold_;
  Plan plan_;
  int64_t count_;
  Outputs exact_;
};

/// The real values of a layer's weights and bias once they are in `format`.
std::vector<Tensor> rounded_weights(const Node& layer, const Plan& plan, WeightFormat format,
                                    std::span<const Tensor> examples, int threads);

}  // namespace firn::quantize
