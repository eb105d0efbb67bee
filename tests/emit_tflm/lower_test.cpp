// The importer is held to real TFLM by its own tests, so it stands in for TFLM here.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <cstring>

#include "emit/tflm/emit_tflm.h"
#include "emit/tflm/memory/offline_plan.h"
#include "emit_tflm/cases.h"
#include "import/tflite/import.h"
#include "ir/interpreter.h"
#include "ops/build.h"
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

/// Plays the operators on a model of the arena whose bytes name the tensor that they hold.
testing::AssertionResult plan_is_safe(const tflite::Model& model) {
  const tflite::Subgraph& graph = model.subgraphs[0];
  std::vector<int32_t> offsets(graph.tensors.size());
  std::memcpy(offsets.data(), &model.metadata.at("OfflineMemoryAllocation")[12], 4 * offsets.size());
  std::vector<int32_t> arena(planned_memory(model, KernelSet::reference).bytes, -1);
  std::vector<int32_t> contents(graph.tensors.size());  // a reshaped tensor has those of its source
  const auto cells = [&](int32_t t) {
    return std::span(arena).subspan(std::max(offsets[t], 0), offsets[t] < 0 ? 0 : tensor_bytes(graph.tensors[t]));
  };
  const auto is_whole = [&](int32_t t) {
    return t < 0 || std::ranges::all_of(cells(t), [&](int32_t c) { return c == contents[t]; });
  };
  for (const int32_t input : graph.inputs) std::ranges::fill(cells(input), contents[input] = input);
  for (const tflite::Operator& op : graph.operators) {
    if (!std::ranges::all_of(op.inputs, is_whole))
      return testing::AssertionFailure() << op.kind() << " reads what was overwritten";
    for (const int32_t output : op.outputs) {
      std::ranges::fill(cells(output),
                        contents[output] = op.code == tflite::Builtin::RESHAPE && offsets[op.inputs[0]] >= 0
                                               ? contents[op.inputs[0]]
                                               : output);
      for (const int32_t input : op.inputs) {
        const bool is_in_place = input >= 0 && offsets[input] == offsets[output] &&
                                 graph.tensors[input].shape == graph.tensors[output].shape;
        if (!is_whole(input) && !is_in_place)
          return testing::AssertionFailure() << op.kind() << " overwrites its input";
      }
    }
  }
  return testing::AssertionResult(std::ranges::all_of(graph.outputs, is_whole)) << "an output is overwritten";
}

TEST(TflmLowering, KeepsResults) {
  for (const LoweringCase& each : lowering_cases())
    EXPECT_NO_THROW(EXPECT_TRUE(keeps_results(each.graph)) << each.name) << each.name;
}

TEST(TflmPlan, IsSafeAndNeverLargerThanTflmsOwn) {
  for (const LoweringCase& each : lowering_cases()) {
    const tflite::Model model = planned(each.graph);
    EXPECT_TRUE(plan_is_safe(model)) << each.name;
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
