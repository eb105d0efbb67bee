// Lays out a layer's constants in the order in which the Helium kernels load them.
#pragma once

#include "codegen/drivers/drivers.h"

namespace firn::codegen::helium {

inline constexpr int64_t kVectorBytes = 16;

/// The channel in each lane; -1 where a block is filled up.
using Lanes = std::vector<int64_t>;

/// first + each offset, for those below `end`.
Lanes lanes_of(int64_t first, const std::vector<int64_t>& offsets, int64_t end);

class LayerStream {
 public:
  explicit LayerStream(const Product& layer) : layer_(layer), shifts_left_(!layer.shifts_right()) {}

  void word(int64_t value);
  /// `count` weights of a channel, from index `first`.
  void weights(int64_t channel, int64_t first, int64_t count);
  void biases(const Lanes& lanes);
  /// For each four lanes, what FIRN_MVE_RESCALE (codegen/helium/assembly.c.h) loads.
  void scales(const Lanes& lanes);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  const Product& layer_;
  bool shifts_left_;
  std::string bytes_;
};

/// FIRN_SHIFTS_LEFT, FIRN_NEGATIVE, FIRN_LOW and FIRN_HIGH, for codegen/helium/assembly.c.h.
Bindings output_macros(const Product& layer);

}  // namespace firn::codegen::helium
