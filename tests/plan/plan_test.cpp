#include "plan/plan.h"

#include <gtest/gtest.h>

#include <random>

#include "plan/allocator.h"
#include "plan/check.h"
#include "support/diagnostics.h"

namespace firn::plan {
namespace {

/// Builds problems from images of rows.
class Network {
 public:
  struct Image {
    View view;
    int64_t rows = 0;
  };

  Image input(int64_t rows, int64_t row_bytes) {
    const Image image = add(rows, row_bytes);
    problem.buffers.back().filled_before = true;
    return image;
  }
  void output(const Image& image) { problem.buffers[image.view.buffer].needed_after = true; }
  /// An input that is read row by row.
  Image source(int64_t rows, int64_t row_bytes) {
    const Image y = add(rows, row_bytes);
    Step& step = add_step(Access::items, {y}, y, -1);
    step.reads.clear();
    step.has_effects = true;
    return y;
  }

  Image window(const Image& x, int64_t size, int64_t stride, int64_t row_bytes, int64_t scratch = 0) {
    const Image y = add((x.rows + stride - 1) / stride, row_bytes);
    Step& step = add_step(Access::window, {x}, y, 1);
    step.window_rows = size;
    step.stride = stride;
    step.pad = (size - 1) / 2;
    step.scratch_bytes = scratch;
    return y;
  }
  Image items(const std::vector<Image>& inputs, int64_t row_bytes, int64_t write_lead = 0) {
    const Image y = add(inputs[0].rows, row_bytes);
    add_step(Access::items, inputs, y, write_lead);
    return y;
  }
  Image fold(const Image& x, int64_t bytes) {
    const Image y = add(1, bytes);
    Step& step = add_step(Access::fold, {x}, y, 0);
    step.items = step.rows = x.rows;
    step.scratch_bytes = 4 * bytes;
    return y;
  }
  Image whole(const Image& x) {
    const Image y = add(x.rows, x.view.bytes / x.rows);
    problem.steps.push_back({.reads = {{x.view}}, .writes = {y.view}});
    return y;
  }

  Problem problem;

 private:
  Image add(int64_t rows, int64_t row_bytes) {
    problem.buffers.push_back({rows * row_bytes});
    return {{problem.buffers.size() - 1, 0, rows * row_bytes}, rows};
  }
  Step& add_step(Access access, const std::vector<Image>& inputs, const Image& y, int64_t write_lead) {
    Step& step = problem.steps.emplace_back(Step{.writes = {y.view},
                                                 .access = access,
                                                 .items = y.rows,
                                                 .rows = y.rows,
                                                 .input_rows = inputs[0].rows,
                                                 .write_lead = write_lead,
                                                 .cycles = 100 * y.view.bytes,
                                                 .call_cycles = 10});
    for (const Image& input : inputs) step.reads.push_back({input.view, true});
    return step;
  }
};

TEST(Allocator, ReusesMemoryAfterTheLastUse) {
  // Each block meets only its neighbours, so the peak is the largest pair.
  EXPECT_EQ(allocate({{100, 0, 1}, {60, 1, 2}, {80, 2, 3}, {40, 3, 4}}).bytes, 160);
}

TEST(Allocator, KeepsAlignment) {
  const Allocation allocation = allocate({{5, 0, 0, 16}, {5, 0, 0, 16}});
  EXPECT_EQ(allocation.bytes, 21);
  EXPECT_EQ(allocation.offsets[0] + allocation.offsets[1], 16);
}

TEST(Planner, ComputesElementwiseStepsInPlace) {
  Network net;
  net.output(net.items({net.items({net.input(10, 100)}, 100)}, 100));
  EXPECT_EQ(make_plans(net.problem).front().arena_bytes, 1000);
}

TEST(Planner, PutsAWindowsOutputTwoRowsBelowItsInput) {
  // While row y is written, input rows y - 1 to y + 1 are still read.
  Network net;
  net.output(net.window(net.input(10, 100), 3, 1, 100));
  EXPECT_EQ(make_plans(net.problem).front().arena_bytes, 1200);
}

TEST(Planner, KeepsOnlyAWindowOfALargeInnerTensor) {
  // The input (320), three rows of 1000, one of 8, and the sums (16); the output lies over the input.
  Network net;
  net.output(net.fold(net.window(net.window(net.input(40, 8), 3, 1, 1000), 3, 1, 8), 4));
  const std::vector<Plan> plans = make_plans(net.problem);
  EXPECT_GE(plans.front().arena_bytes, 40'000);
  EXPECT_LE(plans.back().arena_bytes, 320 + 3000 + 8 + 16 + 4);
}

TEST(Planner, GivesAnInPlaceStepNoRingOfItsOwn) {
  // Three rows of 1000 serve both the layer that widens and the one after it.
  Network net;
  net.output(net.fold(net.window(net.items({net.window(net.input(40, 8), 3, 1, 1000)}, 1000), 3, 1, 8), 4));
  const Plan plan = make_plans(net.problem).back();
  check(net.problem, plan);
  EXPECT_LE(plan.arena_bytes, 320 + 3000 + 8 + 16 + 4);
}

TEST(Planner, WritesTheLastRowsOverARingThatIsDoneWith) {
  // Three rows of 100, three of 1000 and the output, whose last row comes after the first ring's last use.
  Network net;
  net.output(net.window(net.window(net.source(40, 100), 3, 1, 1000), 3, 1, 100));
  const Plan plan = make_plans(net.problem).back();
  check(net.problem, plan);
  EXPECT_LE(plan.arena_bytes, 300 + 3000 + 4000 - 200 + 4);
}

TEST(Planner, MovesBuffersSoThatALongChainDoesNotCreep) {
  Network net;
  Network::Image image = net.input(20, 100);
  for (int layer = 0; layer < 8; ++layer) image = net.window(image, 3, 1, 100);
  net.output(image);
  EXPECT_EQ(make_plans(net.problem).back().arena_bytes, 2200);
}

TEST(Checker, RefusesAnOverlapThatIsOneWordTooClose) {
  Network net;
  net.output(net.window(net.input(10, 100), 3, 1, 100));
  Plan plan = make_plans(net.problem).front();
  EXPECT_NO_THROW(check(net.problem, plan));
  plan.buffers[1].offset += 4;
  EXPECT_THROW(check(net.problem, plan), Diagnostic);
}

TEST(Checker, RefusesAnOverlapThatOnlyTheLastOfManyRowsReach) {
  Network net;
  net.output(net.window(net.input(100'000, 4), 1, 1, 8));  // the output catches up with the input
  Plan plan = make_plans(net.problem).front();
  ASSERT_LT(plan.arena_bytes, 1'200'000);
  EXPECT_NO_THROW(check(net.problem, plan));
  plan.buffers[0].offset -= 16;
  EXPECT_THROW(check(net.problem, plan), Diagnostic);
}

TEST(Checker, RefusesARingThatIsOneRowShortAndAnArenaThatIsOneByteShort) {
  Network net;
  net.output(net.window(net.window(net.input(40, 8), 3, 1, 1000), 3, 1, 8));
  const Plan plan = make_plans(net.problem).back();
  ASSERT_EQ(plan.buffers[1].ring_rows, 3);
  EXPECT_NO_THROW(check(net.problem, plan));
  Plan short_ring = plan;
  short_ring.buffers[1].ring_rows = 2;
  EXPECT_THROW(check(net.problem, short_ring), Diagnostic);
  Plan short_arena = plan;
  --short_arena.arena_bytes;
  EXPECT_THROW(check(net.problem, short_arena), Diagnostic);
}

Problem random_problem(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](size_t end) { return static_cast<int64_t>(random() % end); };
  Network net;
  const int64_t rows = 1 + below(24);
  std::vector<Network::Image> images = {seed % 3 == 0 ? net.source(rows, 1 + below(40))
                                                      : net.input(rows, 1 + below(40))};
  for (int64_t steps = 2 + below(12); steps > 0; --steps) {
    const Network::Image x = images[images.size() - 1 - below(std::min<size_t>(images.size(), 2))];
    const Network::Image other = images[below(images.size())];
    const int64_t kind = below(12);
    const int64_t row_bytes = 1 + below(200);
    images.push_back(
        kind < 5    ? net.window(x, 1 + below(5), 1 + below(5) / 3, row_bytes, below(50))
        : kind < 10 ? net.items(other.rows == x.rows ? std::vector{x, other} : std::vector{x}, row_bytes, below(4) - 1)
        : kind < 11 ? net.fold(x, row_bytes)
                    : net.whole(x));
    if (below(8) == 0) net.output(images.back());
  }
  net.output(images.back());
  return net.problem;
}

TEST(Planner, EveryPlanOfRandomGraphsPassesTheChecker) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    const Problem problem = random_problem(seed);
    const std::vector<Plan> plans = make_plans(problem);
    for (size_t i = 0; i < plans.size(); ++i) {
      ASSERT_NO_THROW(check(problem, plans[i])) << "seed " << seed << ", plan " << i;
      ASSERT_TRUE(i == 0 ||
                  (plans[i].arena_bytes < plans[i - 1].arena_bytes && plans[i].cycles >= plans[i - 1].cycles));
    }
  }
}

}  // namespace
}  // namespace firn::plan
