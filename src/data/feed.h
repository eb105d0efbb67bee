// Makes tensors of one input's type from what a source holds.
#pragma once

#include "data/source.h"

namespace firn::data {

class InputFeed {
 public:
  /// Throws for images, unless the options or the model say how to scale them.
  InputFeed(Source source, const Port& input, const InputExpectation& expected, const DataOptions& options,
            Diagnostics& diagnostics);

  [[nodiscard]] Tensor read(int64_t index) const;

 private:
  [[nodiscard]] bool normalizes() const { return !mean_.empty() || !deviation_.empty(); }
  void scale_pixels(const std::string& name, const std::optional<PixelScaling>& shown, Diagnostics& diagnostics);
  void check_normalization(const std::string& name);
  [[nodiscard]] Tensor normalized(const Tensor& raw) const;
  [[nodiscard]] Tensor from_reals(const Tensor& tensor) const;
  [[nodiscard]] Tensor from_stored(const std::vector<int64_t>& values) const;

  Source source_;
  Type type_;
  bool requires_finite_;
  std::vector<float> mean_;
  std::vector<float> deviation_;
  int64_t channel_stride_ = 1;
};

}  // namespace firn::data
