#include "import/tflite/sparse.h"

#include <algorithm>
#include <numeric>

namespace firn::tflite {
namespace {

void expect_sparse_layout(bool holds) {
  if (holds) return;
  throw error("bad-tflite", "the layout of the sparse tensor does not fit its shape")
      .help("the file is damaged; copy or convert it again");
}

/// How an index of one level moves through the whole tensor.
struct LevelWalk {
  int64_t size;
  int64_t stride;
};

std::vector<LevelWalk> level_walks(const Sparsity& sparsity, const Shape& shape) {
  std::vector<int32_t> axes(shape.size() + sparsity.block_axes.size());
  std::iota(axes.begin(), axes.end(), 0);
  expect_sparse_layout(axes.size() <= 2 * shape.size() && sparsity.levels.size() == axes.size() &&
                       std::ranges::is_permutation(sparsity.order, axes));
  const Shape strides = strides_of(shape);
  std::vector<LevelWalk> by_axis;
  for (size_t axis = 0; axis < shape.size(); ++axis) by_axis.push_back({shape[axis], strides[axis]});
  for (const int32_t axis : sparsity.block_axes) {
    const auto level = std::ranges::find(sparsity.order, std::ssize(by_axis)) - sparsity.order.begin();
    const int64_t block = sparsity.levels[level].size;
    expect_sparse_layout(axis >= 0 && axis < std::ssize(shape) && block > 0 && by_axis[axis].size % block == 0);
    by_axis.push_back({block, by_axis[axis].stride});
    by_axis[axis] = {by_axis[axis].size / block, by_axis[axis].stride * block};
  }
  std::vector<LevelWalk> walks;
  for (const int32_t axis : sparsity.order) walks.push_back(by_axis[axis]);
  return walks;
}

std::vector<int64_t> positions_below(const std::vector<int64_t>& above, const SparseLevel& level, LevelWalk walk) {
  std::vector<int64_t> below;
  expect_sparse_layout(!level.is_compressed || level.segments.size() == above.size() + 1);
  for (size_t entry = 0; entry < above.size(); ++entry) {
    const int64_t first = level.is_compressed ? level.segments[entry] : 0;
    const int64_t end = level.is_compressed ? level.segments[entry + 1] : walk.size;
    expect_sparse_layout(first >= 0 && first <= end && end - first <= walk.size &&
                         (!level.is_compressed || end <= std::ssize(level.indices)));
    for (int64_t i = first; i < end; ++i) {
      const int64_t index = level.is_compressed ? level.indices[i] : i;
      expect_sparse_layout(index >= 0 && index < walk.size);
      below.push_back(above[entry] + index * walk.stride);
    }
  }
  return below;
}

}  // namespace

std::vector<int64_t> sparse_positions(const Sparsity& sparsity, const Shape& shape) {
  const std::vector<LevelWalk> walks = level_walks(sparsity, shape);
  std::vector<int64_t> positions = {0};
  for (size_t i = 0; i < walks.size(); ++i) positions = positions_below(positions, sparsity.levels[i], walks[i]);
  return positions;
}

}  // namespace firn::tflite
