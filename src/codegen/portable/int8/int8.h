// The selectors of the portable int8 family.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

std::vector<Kernel> plain_int8_product(const Product& layer, const Context& context);
std::vector<Kernel> sparse_int8_product(const Product& layer, const Context& context);
std::optional<Kernel> select_table(const Node& node, const Context& context);

/// An elementwise or fused node whose one varying input has 8 bits, as a table that the stored byte indexes.
struct ByteTable {
  Tensor entries;  // 256 for each channel
  size_t input = 0;
  int64_t channels = 1;  // that the node's constants tell apart
  int64_t run = 1;       // elements from one channel to the next

  static std::optional<ByteTable> of(const Node& node, int64_t most_channels = 1);
  /// `lookup` adds a function (table, input, output, count), and returns its name.
  [[nodiscard]] Kernel kernel(const Node& node, std::function<std::string(Module&)> lookup, int64_t cycles) const;
};

}  // namespace firn::codegen
