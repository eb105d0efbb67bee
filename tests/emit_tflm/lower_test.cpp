// The importer is held to real TFLM by its own tests, so it stands in for TFLM here.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <cstring>

#include "emit/tflm/emit_tflm.h"
#include "emit/tflm/memory/offline_plan.h"
#include "emit/tflm/memory/timeline.h"
#include "emit_tflm/cases.h"
#include "import/tflite/import.h"
#include "ir/interpreter.h"
#include "ops/build.h"
#include "ops/recurrent.h"
#include "support/messages.h"

namespace firn::tflm {
namespace {

using testing::AllOf;
using testing::HasSubstr;

tflite::Model lowered(const Graph& graph) {
  return result_of([&](Diagnostics& diagnostics) { return lower(graph, diagnostics); });
}

tflite::Model planned(const Graph& graph) {
  tflite::Model model = lowered(graph);
  add_offline_plan(model);
  return model;
}

/// Integers must be equal, and floats near.
testing::AssertionResult keeps_results(const Graph& graph) {
  Diagnostics diagnostics;
  Interpreter original(graph);
  Interpreter copy(import_tflite(tflite::read_model(tflite::write_model(lowered(graph))), {}, diagnostics));
  for (unsigned step = 0; step < 3; ++step) {
    const std::vector<Tensor> inputs = random_inputs(graph, step);
    const std::vector<Tensor> wanted = original.run(inputs);
    const std::vector<Tensor> got = copy.run(inputs);
    for (size_t k = 0; k < wanted.size(); ++k) {
      if (got[k].shape() != wanted[k].shape() || got[k].dtype() != wanted[k].dtype())
        return testing::AssertionFailure() << "the type of output " << k;
      const std::vector<float> a = got[k].to_floats();
      const std::vector<float> b = wanted[k].to_floats();
      for (size_t i = 0; i < a.size(); ++i) {
        if (std::abs(a[i] - b[i]) <= (wanted[k].type().is_float() ? 3e-6 * (1 + std::abs(b[i])) : 0)) continue;
        return testing::AssertionFailure() << "output " << k << " has " << a[i] << " for " << b[i];
      }
    }
  }
  return testing::AssertionSuccess();
}

/// Plays the operators on a model of the arena whose bytes name the result that they hold.
class PlanPlayer {
 public:
  explicit PlanPlayer(const tflite::Model& model)
      : model_(model),
        timeline_(model),
        offsets_(timeline_.tensors().size()),
        contents_(offsets_.size()),
        arena_(planned_memory(model, KernelSet::reference).bytes) {
    std::memcpy(offsets_.data(), &model.metadata.at("OfflineMemoryAllocation")[12], 4 * offsets_.size());
    for (const int32_t input : model.subgraphs[0].inputs) write({0, input}, ++results_);
    play(0);
    for (const int32_t output : model.subgraphs[0].outputs)
      EXPECT_TRUE(is_whole({0, output})) << "an output is overwritten";
  }

 private:
  struct Place {
    size_t subgraph;
    int32_t tensor;
  };

  [[nodiscard]] size_t number(Place place) const { return timeline_.number(place.subgraph, place.tensor); }
  std::span<int> cells(Place place) {
    if (place.tensor < 0 || offsets_[number(place)] < 0) return {};
    return std::span(arena_).subspan(offsets_[number(place)],
                                     tensor_bytes(model_.subgraphs[place.subgraph].tensors[place.tensor]));
  }
  bool is_whole(Place place) {
    return std::ranges::all_of(cells(place), [&](int cell) { return cell == contents_[number(place)]; });
  }
  void write(Place place, int result) { std::ranges::fill(cells(place), contents_[number(place)] = result); }

  void copy(size_t source, const std::vector<int32_t>& from, size_t target, const std::vector<int32_t>& to) {
    for (size_t i = 0; i < to.size(); ++i) {
      EXPECT_TRUE(is_whole({source, from[i]})) << "operand " << i << " is overwritten before it is copied";
      const size_t origin = number({source, from[i]});
      const int constant = -1 - static_cast<int>(origin);
      write({target, to[i]}, cells({source, from[i]}).empty() ? constant : contents_[origin]);
    }
  }

  void play_loop(size_t subgraph, const tflite::Operator& op) {
    const size_t condition = op.options.subgraph;
    const size_t body = op.options.second_subgraph;
    copy(subgraph, op.inputs, condition, model_.subgraphs[condition].inputs);
    copy(subgraph, op.inputs, subgraph, op.outputs);
    for (int step = 0; step < 2; ++step) {
      play(condition);
      copy(subgraph, op.outputs, body, model_.subgraphs[body].inputs);
      play(body);
      copy(body, model_.subgraphs[body].outputs, subgraph, op.outputs);
      copy(subgraph, op.outputs, condition, model_.subgraphs[condition].inputs);
    }
  }

  void play(size_t subgraph) {
    const tflite::Subgraph& graph = model_.subgraphs[subgraph];
    for (const tflite::Operator& op : graph.operators) {
      if (op.code == tflite::Builtin::WHILE) {
        play_loop(subgraph, op);
      } else if (op.code == tflite::Builtin::RESHAPE) {
        copy(subgraph, op.inputs, subgraph, op.outputs);
      } else {
        for (const int32_t input : op.inputs)
          EXPECT_TRUE(is_whole({subgraph, input})) << op.kind() << " reads what was overwritten";
        for (const int32_t output : op.outputs) {
          write({subgraph, output}, ++results_);
          for (const int32_t input : op.inputs) {
            const bool is_in_place = cells({subgraph, input}).data() == cells({subgraph, output}).data() &&
                                     input >= 0 && graph.tensors[input].shape == graph.tensors[output].shape;
            EXPECT_TRUE(is_in_place || is_whole({subgraph, input})) << op.kind() << " overwrites its input";
          }
        }
      }
    }
  }

  const tflite::Model& model_;
  Timeline timeline_;
  std::vector<int32_t> offsets_;
  std::vector<int> contents_;  // by tensor; a copy has those of its source
  std::vector<int> arena_;
  int results_ = 0;
};

TEST(TflmLowering, KeepsResults) {
  for (const LoweringCase& each : lowering_cases())
    EXPECT_NO_THROW(EXPECT_TRUE(keeps_results(each.graph)) << each.name) << each.name;
}

TEST(TflmPlan, IsSafeAndNeverLargerThanTflmsOwn) {
  for (const LoweringCase& each : lowering_cases()) {
    const tflite::Model model = planned(each.graph);
    SCOPED_TRACE(each.name);
    const PlanPlayer player(model);
    const tflite::Model unplanned = lowered(each.graph);
    EXPECT_TRUE(unplanned.metadata.empty()) << "a tool that rewrites the file would copy it";
    for (const KernelSet kernels : kKernelSets)
      EXPECT_LE(planned_memory(model, kernels).bytes, planned_memory(unplanned, kernels).bytes) << each.name;
  }
}

RC_GTEST_PROP(TflmLowering, KeepsPoolsWithAnyPaddingBitExact, (bool is_max)) {
  const auto any_axis = [] {
    const int64_t size = *rc::gen::inRange(1, 5);
    return ops::WindowAxis{size, *rc::gen::inRange(1, 4), 1, *rc::gen::inRange<int64_t>(0, size),
                           *rc::gen::inRange<int64_t>(0, size)};
  };
  Builder b;
  const Value x =
      b.input("x", {DType::i8, {1, *rc::gen::inRange(4, 9), *rc::gen::inRange(4, 9), 2}, Quant::uniform(0.1F, 9)});
  b.output("y",
           b.add(ops::Pool{is_max ? ops::Pool::Kind::max : ops::Pool::Kind::average, {any_axis(), any_axis()}}, {x}));
  RC_ASSERT(static_cast<bool>(keeps_results(b.finish())));
}

/// `count` TANH operators in a row, on `bytes` of int8.
Graph tanh_chain(int count, int64_t bytes) {
  Builder b;
  Value x = b.input("x", {DType::i8, {1, bytes}, Quant::uniform(1.0F / 128, 0)});
  for (int i = 0; i < count; ++i) x = b.add(ops::Unary{ops::Unary::Kind::tanh}, {x});
  b.output("y", x);
  return b.finish();
}

TEST(TflmPlan, RunsElementwiseOperatorsInPlace) {
  tflite::Model model = planned(tanh_chain(3, 8192));
  EXPECT_EQ(planned_memory(model, KernelSet::reference).bytes, 8192);
  model.metadata.clear();
  EXPECT_EQ(planned_memory(model, KernelSet::reference).bytes, 2 * 8192);
}

TEST(TflmLoops, TakeNoMoreFlashForMoreStepsAndHoldASequenceOnce) {
  const auto model_for = [](int64_t steps) {
    Builder b;
    const auto weights = [&](unsigned seed) { return b.constant(random_tensor({DType::f32, {8, 8}}, seed)); };
    const Value x = b.input("x", {DType::f32, {steps, 1, 8}});
    b.output("y",
             ops::simple_rnn(b, {.input = x, .input_weights = weights(1), .recurrent_weights = weights(2)}).sequence);
    return planned(b.finish());
  };
  EXPECT_EQ(tflite::write_model(model_for(1000)).size(), tflite::write_model(model_for(100)).size());
  EXPECT_LT(planned_memory(model_for(1000), KernelSet::reference).bytes, 2 * 32000 + 512);  // one in and one out
}

TEST(TflmLoops, HoldNeitherInputProductsNorStepsThatNothingReads) {
  constexpr int64_t kSteps = 100;
  Builder b;
  const auto weights = [&](int64_t depth) { return b.constant(random_tensor({DType::f32, {32, depth}}, 1)); };
  const Value x = b.input("x", {DType::f32, {kSteps, 1, 4}});
  const Value sequence =
      ops::simple_rnn(b, {.input = x, .input_weights = weights(4), .recurrent_weights = weights(32)}).sequence;
  const int64_t sequence_bytes = sequence.type().bytes();
  b.output("y", ops::slice(b, sequence, 0, kSteps - 1, kSteps));
  EXPECT_LT(planned_memory(planned(b.finish()), KernelSet::reference).bytes, sequence_bytes / 2);
}

TEST(TflmWeights, HybridOnesStayInt8AndAreWidenedInParts) {
  constexpr int64_t kWeights = int64_t{256} * 256;
  Builder b;
  const Tensor stored = random_tensor({DType::i8, {256, 256}, Quant::uniform(0.01F, 0)}, 1);
  b.output("y", ops::dense(b, b.input("x", {DType::f32, {1, 256}}), ops::convert(b, b.constant(stored), {}), {}));
  const tflite::Model model = lowered(b.finish());
  EXPECT_LT(tflite::write_model(model).size(), kWeights * 5 / 4);
  EXPECT_LT(arena_sizes(model).reference, kWeights / 3);
}

TEST(TflmArena, HoldsWhatTflmUsedOnACortexM4) {
  // From arena_used_bytes(), with the reference kernels.
  for (const auto& [name, used] : {std::pair{"lstm_int8_tflm.tflite", 1492}, {"svdf_int16_tflm.tflite", 612}}) {
    Diagnostics diagnostics;
    const Graph graph = import_tflite(Path("tests/import_tflite/data") / name, {}, diagnostics);
    EXPECT_THAT(arena_sizes(planned(graph)).reference, AllOf(testing::Ge(used), testing::Le(used + 1024))) << name;
  }
}

TEST(TflmLowering, NamesTheNodeThatItCannotLower) {
  Builder b;
  const Value x = b.input("x", {DType::i32, {4}});
  b.set_origin({{"power_7"}, "Pow"});
  b.output("y", ops::binary(b, ops::Binary::Kind::pow, x, x));
  Diagnostics diagnostics;
  EXPECT_THROW(lower(b.finish(), diagnostics), AlreadyReported);
  EXPECT_THAT(diagnostics.render(), AllOf(HasSubstr("power_7"), HasSubstr("pow on int32")));
}

TEST(TflmBundle, RegistersExactlyWhatIsNeeded) {
  Builder b;
  const Value x = b.input("x", {DType::i8, {1, 8}, Quant::uniform(0.1F, 0)});
  b.output("y", ops::convert(b, b.add(ops::Softmax{}, {b.add(ops::Softmax{}, {x})}), {}));
  const Graph graph = b.finish();
  const tflite::Model model = lowered(graph);
  const std::vector<OutputFile> files = bundle(graph, model, "net");
  ASSERT_EQ(files.size(), 3U);
  EXPECT_THAT(files[0].bytes,
              AllOf(HasSubstr("#define NET_RESOLVER_CAPACITY 2\n"),
                    HasSubstr(fmt::format("kModelBytes = {};", tflite::write_model(planned(graph)).size()))));
  EXPECT_THAT(files[1].bytes,
              HasSubstr("{\n  TF_LITE_ENSURE_STATUS(resolver.AddDequantize());\n"
                        "  TF_LITE_ENSURE_STATUS(resolver.AddSoftmax(tflite::Register_SOFTMAX_INT8()));\n  return"));
  EXPECT_THAT(files[2].bytes, AllOf(HasSubstr("alignas(16) const"), HasSubstr(",84,70,76,51,")));  // TFL3
}

TEST(TflmFile, AlignsEachBuffer) {
  const tflite::Model model = lowered(lowering_cases().front().graph);
  const std::string bytes = tflite::write_model(model);
  for (const std::string& buffer : model.buffers) {
    if (buffer.size() >= 64) {
      EXPECT_EQ(bytes.find(buffer) % 16, 0U);
    }
  }
}

}  // namespace
}  // namespace firn::tflm
