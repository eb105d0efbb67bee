#include "ops/classical/trees.h"

#include <algorithm>
#include <cmath>

#include "ops/detail/checks.h"

namespace firn::ops {
namespace {

const Forest::Leaf& leaf_reached(const Forest& forest, int32_t link, const float* features) {
  while (link >= 0) {
    const Forest::Branch& branch = forest.branches[link];
    const float x = features[branch.feature];
    const bool holds = branch.tests_equality ? x == branch.threshold : x <= branch.threshold;
    link = holds || (std::isnan(x) && branch.missing_passes) ? branch.passed : branch.failed;
  }
  return forest.leaves[~link];
}

}  // namespace

float Forest::with_vote(float score, float vote) const {
  if (combination == Combination::sum) return score + vote;
  return combination == Combination::min ? std::min(score, vote) : std::max(score, vote);
}

float Forest::abstention() const {
  return combination == Combination::sum ? 0 : combination == Combination::min ? INFINITY : -INFINITY;
}

int64_t Forest::total_depth() const {
  std::vector<int64_t> depths;
  const auto below = [&](int32_t link) { return link < 0 ? 0 : depths[link]; };
  for (const Branch& branch : branches) depths.push_back(1 + std::max(below(branch.passed), below(branch.failed)));
  int64_t total = 0;
  for (const int32_t root : roots) total += below(root);
  return total;
}

std::string TreeEnsemble::attributes() const {
  return fmt::format("trees={} branches={} forest={}", forest->roots.size(), forest->branches.size(),
                     static_cast<const void*>(forest.get()));
}

Type TreeEnsemble::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_real(kName, inputs[0], {});
  expect_rank(kName, "input", inputs[0], 2);
  for (const Forest::Branch& branch : forest->branches) {
    if (branch.feature < inputs[0].shape[1]) continue;
    throw error("bad-shape", "a tree tests feature {}, but the input has {}", branch.feature, inputs[0].shape[1])
        .help("give the input as many features as the model was trained on");
  }
  return {DType::f32, {inputs[0].shape[0], forest->targets}};
}

void TreeEnsemble::evaluate(Tensors inputs, Tensor& output) const {
  const std::span<float> all = output.mutable_data<float>();
  std::ranges::fill(all, forest->abstention());
  for (int64_t sample = 0; sample < output.shape()[0]; ++sample) {
    const float* features = inputs[0].data<float>().data() + sample * inputs[0].shape()[1];
    for (const int32_t root : forest->roots) {
      const Forest::Leaf& leaf = leaf_reached(*forest, root, features);
      int64_t at = sample * forest->targets + leaf.first_target;
      for (const float vote : leaf.votes) {
        all[at] = forest->with_vote(all[at], vote);
        ++at;
      }
    }
  }
  std::ranges::replace(all, forest->abstention(), 0.0F);
}

int64_t TreeEnsemble::macs(Types inputs, Types) const { return inputs[0].shape[0] * forest->total_depth(); }

}  // namespace firn::ops
