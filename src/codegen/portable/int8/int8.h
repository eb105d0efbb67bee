// The selectors of the portable int8 family.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

std::vector<Kernel> plain_int8_product(const Product& layer, const Context& context);
std::optional<Kernel> select_table(const Node& node, const Context& context);
std::optional<Kernel> select_int8_pool(const Node& node, const Context& context);
std::optional<Kernel> select_int8_global_pool(const Node& node, const Context& context);

// For a family that brings its own inner loop to one of those kernels. Each gives nothing for other nodes.

/// What takes the place of plain C in a kernel: a header, the kernel's macros, and how many elements go at a time.
struct InnerLoop {
  std::string_view header;
  Bindings macros;
  int64_t count = 1;
};
/// See pool.c and global_pool.c.
std::optional<Kernel> int8_pool_kernel(const Node& node, const InnerLoop& lanes);
std::optional<Kernel> int8_global_pool_kernel(const Node& node, const InnerLoop& lanes);

/// An elementwise node whose one varying input has 8 bits, as a table that the stored byte indexes.
struct ByteTable {
  Tensor entries;
  size_t input = 0;

  static std::optional<ByteTable> of(const Node& node);
  /// `lookup` adds a function (table, input, output, count), and returns its name.
  [[nodiscard]] Kernel kernel(const Node& node, std::function<std::string(Module&)> lookup, int64_t cycles) const;
};

}  // namespace firn::codegen
