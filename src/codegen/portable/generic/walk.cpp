#include "codegen/portable/generic/walk.h"

namespace firn::codegen {

Walk make_walk(const ops::LoopNest& item, const Shape& item_strides) {
  Walk walk{.table = {item.sizes.back(), count_before(item.sizes, std::ssize(item.sizes) - 1)}};
  for (const Shape& strides : item.strides) walk.steps.push_back(strides.back());
  Shape advanced(item_strides.size());  // by the loops inside, when they are at their last turn
  for (size_t loop = item.sizes.size() - 1; loop-- > 0;) {
    if (item.sizes[loop] == 1) continue;
    walk.table.push_back(item.sizes[loop]);
    for (size_t t = 0; t < advanced.size(); ++t) {
      walk.table.push_back(item.strides[t][loop] - advanced[t]);
      advanced[t] += (item.sizes[loop] - 1) * item.strides[t][loop];
    }
    ++walk.depth;
  }
  walk.table.push_back(0);
  for (size_t t = 0; t < advanced.size(); ++t) walk.table.push_back(item_strides[t] - advanced[t]);
  ++walk.depth;
  return walk;
}

ops::LoopNest with_row(ops::LoopNest nest, int64_t length) {
  nest.sizes.push_back(length);
  for (Shape& strides : nest.strides) strides.push_back(1);
  return nest;
}

int64_t count_before(const Shape& shape, int64_t axis) { return element_count({shape.begin(), shape.begin() + axis}); }

}  // namespace firn::codegen
