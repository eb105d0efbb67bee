// Tree ensembles and support vector machines. Their items are the samples.
#include <bit>
#include <cmath>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/portable.h"
#include "ops/classical/support_vectors.h"
#include "ops/classical/trees.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

/// `cycles` are those of all samples on a core with an FPU.
Kernel sample_kernel(const Node& node, const Context& context, int64_t cycles,
                     std::function<std::string(Module&)> define) {
  return {.name = std::string(node.op.name()),
          .define = std::move(define),
          .access = Items{node.output().size(0)},
          .stack_bytes = 224,
          .cycles = Formula{.helpers = Helpers::floats, .cycles = cycles}.cycles_on(context)};
}

DType narrowest_for(int64_t greatest) {
  return greatest <= UINT8_MAX ? DType::u8 : greatest <= INT16_MAX ? DType::i16 : DType::i32;
}

/// As trees.c ranks a feature. Only a missing one can pass a threshold that is NaN.
int64_t threshold_rank(float threshold) {
  if (std::isnan(threshold)) return INT32_MIN;
  const int64_t size = std::bit_cast<int32_t>(std::abs(threshold));
  return threshold < 0 ? -size : size;
}

std::string define_trees(const ops::Forest& forest, int64_t features, Module& module) {
  const int64_t branches = std::ssize(forest.branches);
  const auto packed = [&](int32_t link) { return link >= 0 ? link : branches + ~link; };
  std::vector<int64_t> roots;
  std::vector<int64_t> tests;
  std::vector<int64_t> thresholds;
  std::vector<int64_t> links;
  bool has_equality = false;
  for (const int32_t root : forest.roots) roots.push_back(packed(root));
  for (const ops::Forest::Branch& branch : forest.branches) {
    tests.push_back(4 * branch.feature + (branch.tests_equality ? 2 : 0) + (branch.missing_passes ? 1 : 0));
    thresholds.push_back(threshold_rank(branch.threshold));
    links.insert(links.end(), {packed(branch.passed), packed(branch.failed)});
    has_equality |= branch.tests_equality;
  }
  const int64_t width = std::ssize(forest.leaves.front().votes);
  std::vector<int64_t> targets;
  std::vector<float> votes;
  for (const ops::Forest::Leaf& leaf : forest.leaves) {
    if (width < forest.targets) targets.push_back(leaf.first_target);
    votes.insert(votes.end(), leaf.votes.begin(), leaf.votes.end());
  }
  const DType link_type = narrowest_for(branches + std::ssize(forest.leaves) - 1);
  const DType test_type = narrowest_for(4 * features - 1);
  const DType target_type = narrowest_for(forest.targets - 1);
  using enum ops::Forest::Combination;
  const Bindings macros = {{"FIRN_LINK", c_type(link_type)},
                           {"FIRN_TEST", c_type(test_type)},
                           {"FIRN_TARGET", c_type(target_type)},
                           {"FIRN_FEATURES", features},
                           {"FIRN_TREES", roots.size()},
                           {"FIRN_BRANCHES", branches},
                           {"FIRN_TARGETS", forest.targets},
                           {"FIRN_VOTES", width},
                           {"FIRN_HAS_EQUALITY", has_equality ? 1 : 0},
                           {"FIRN_EXTREME", forest.combination == sum   ? 0
                                            : forest.combination == min ? -1
                                                                        : 1}};
  // In a list, so that every compiler names them in this order.
  const std::vector<std::string> tables = {
      module.array(link_type, roots),       module.array(test_type, tests),
      module.array(DType::i32, thresholds), module.array(link_type, links),
      module.array(target_type, targets),   module.array(Tensor::from_floats({std::ssize(votes)}, votes))};
  return fmt::format("{}({}, $in0, $out0, $count)", module.function("portable/classical/trees.c", macros, 200),
                     join(tables));
}

std::optional<Kernel> select_trees(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::TreeEnsemble>();
  if (op == nullptr) return std::nullopt;
  const ops::Forest& forest = *op->forest;
  const int64_t votes = node.output().size(0) * std::ssize(forest.roots) * std::ssize(forest.leaves.front().votes);
  Kernel kernel = sample_kernel(node, context, 12 * votes, [&node, &forest](Module& module) {
    return define_trees(forest, node.inputs[0].size(1), module);
  });
  kernel.cycles += 24 * node.macs();
  return kernel;
}

std::optional<Kernel> select_support_vectors(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::SupportVectors>();
  if (op == nullptr) return std::nullopt;
  const bool is_polynomial = op->kernel == ops::SupportVectors::Kernel::polynomial;
  const int64_t values = node.output().size(0) * node.inputs[1].size(0);
  return sample_kernel(
      node, context, 8 * node.macs() + (is_polynomial ? 30 : 130) * values, [=, &node](Module& module) {
        Shape counts = op->counts;
        if (counts.size() == 1) counts.push_back(0);
        const Bindings macros = {{"FIRN_FEATURES", node.inputs[0].size(1)},
                                 {"FIRN_VECTORS", node.inputs[1].size(0)},
                                 {"FIRN_CLASSES", counts.size()},
                                 {"FIRN_KIND", static_cast<int>(op->kernel)},
                                 {"FIRN_GAMMA", "(" + Text(op->gamma).text + ")"},
                                 {"FIRN_CONSTANT", op->constant},
                                 {"FIRN_DEGREE", op->degree}};
        const std::string function =
            module.function("portable/classical/support_vectors.c", macros, is_polynomial ? 300 : 1100);
        return fmt::format("{}({}, $in1, $in2, $in3, $in0, $out0, $count)", function, module.array(DType::i32, counts));
      });
}

std::optional<Kernel> select_class_probabilities(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::ClassProbabilities>();
  if (op == nullptr) return std::nullopt;
  Kernel kernel =
      sample_kernel(node, context, 24 * node.macs() + 160 * node.inputs[0].type().count(), [op](Module& module) {
        return fmt::format(
            "{}($in1, $in2, $in0, $out0, $count, $scratch)",
            module.function("portable/classical/probabilities.c", {{"FIRN_CLASSES", op->classes}}, 1300));
      });
  kernel.scratch_bytes = 4 * op->classes * (op->classes + 1);
  return kernel;
}

}  // namespace

const Family& classical_family() {
  static const Family family{.selectors = {select_trees, select_support_vectors, select_class_probabilities}};
  return family;
}

}  // namespace firn::codegen
