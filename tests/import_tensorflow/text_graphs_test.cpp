// Small graphs in text form, with results worked out by hand.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include <cmath>

#include "import_tensorflow/helpers.h"
#include "ir/rewrite.h"

namespace firn::tensorflow_test {
namespace {

std::string attr(const std::string& key, const std::string& value) { return TextGraph::attribute(key, value); }

/// y = x / divisor * floor(keep + noise), as TensorFlow 1 spelt dropout.
void add_old_dropout(TextGraph& graph, const std::string& keep, const std::string& divisor) {
  graph.placeholder("x", {2})
      .node("shape", "Shape", {"x"})
      .node("noise", "RandomUniform", {"shape"})
      .node("sum", "Add", {keep, "noise"})
      .node("mask", "Floor", {"sum"})
      .node("scaled", "RealDiv", {"x", divisor})
      .node("y", "Mul", {"scaled", "mask"});
}

/// Doubles x while i < `limit`, where i counts from 0.
void add_doubling_loop(TextGraph& graph, const std::string& limit) {
  const std::string frame = attr("frame_name", "s: 'doubling'");
  const std::string invariant = frame + attr("is_constant", "b: true");
  graph.placeholder("x", {1}).ints("i", {}, "0").ints("step", {}, "1");
  graph.node("limit_in", "Enter", {limit}, invariant).node("step_in", "Enter", {"step"}, invariant);
  for (const std::string name : {"i", "x"}) {
    graph.node(name + "_in", "Enter", {name}, frame)
        .node(name + "_now", "Merge", {name + "_in", name + "_next"})
        .node(name + "_fork", "Switch", {name + "_now", "goes_on"})
        .node(name + "_sum", "Add", {name + "_fork:1", name == "i" ? "step_in" : "x_fork:1"})
        .node(name + "_next", "NextIteration", {name + "_sum"});
  }
  graph.node("less", "Less", {"i_now", "limit_in"}).node("goes_on", "LoopCond", {"less"}).node("y", "Exit", {"x_fork"});
}

TEST(TensorflowTraining, SetsAKeepProbability) {
  TextGraph graph;
  add_old_dropout(graph.placeholder("p", {}), "p", "p");
  const Outcome outcome = try_import(graph.path());
  EXPECT_THAT(outcome.messages, HasSubstr("set \"p\" to 1"));
  EXPECT_THAT(output_for(outcome.graph.value(), {3, 4}), ElementsAre(3, 4));
}

TEST(TensorflowTraining, RemovesDropoutOfAFixedRate) {
  TextGraph graph;
  add_old_dropout(graph.floats("p", {}, "0.5"), "p", "p");
  EXPECT_THAT(output_for(imported(graph.path()), {3, 4}), ElementsAre(3, 4));
}

TEST(TensorflowTraining, DoesNotTakeAGateOfTheDataForDropout) {
  TextGraph graph;
  add_old_dropout(graph.node("gate", "Sigmoid", {"x"}).floats("three", {}, "3"), "gate", "three");
  EXPECT_THAT(refusal(graph.path()), HasSubstr("RandomUniform"));
}

TEST(TensorflowTraining, DoesNotTakeOtherNoiseForDropout) {
  TextGraph graph;
  add_old_dropout(graph.floats("p", {}, "0.5").floats("three", {}, "3"), "p", "three");
  EXPECT_THAT(refusal(graph.path()), HasSubstr("RandomUniform"));
}

TEST(TensorflowTraining, SaysHowToLeaveKerasAugmentationOut) {
  TextGraph graph;
  graph.placeholder("x", {1}).node("model/random_zoom/transform", "ImageProjectiveTransformV3", {"x"});
  EXPECT_THAT(refusal(graph.path()), HasSubstr("training=False"));
}

TEST(TensorflowFunctions, KeepTheirDigitsNearZero) {
  const std::vector<float> small = {1e-20F, -1e-10F, 3e-8F, -1e-6F, 1e-4F, -0.01F};
  for (const std::string op : {"Log1p", "Expm1"}) {
    TextGraph graph;
    graph.placeholder("x", {std::ssize(small)}).node("y", op, {"x"});
    const Graph whole = imported(graph.path());
    for (const Graph& form : {whole, expand_composites(whole)}) {
      const std::vector<float> got = output_for(form, small);
      for (size_t i = 0; i < small.size(); ++i) {
        const double wanted = op == "Log1p" ? std::log1p(double{small[i]}) : std::expm1(double{small[i]});
        EXPECT_NEAR(got[i] / wanted, 1, 1e-6) << op << " of " << small[i];
      }
    }
  }
}

TEST(TensorflowBits, OnlyTheSignCanBeRead) {
  const std::string types = attr("T", "type: DT_FLOAT") + attr("type", "type: DT_INT32");
  for (const std::string reader : {"BitwiseAnd", "AddV2"}) {
    TextGraph graph;
    graph.placeholder("x", {1}).ints("mask", {}, "255").node("bits", "Bitcast", {"x"}, types);
    EXPECT_THAT(refusal(graph.node("y", reader, {"bits", "mask"}).path()), HasSubstr("except to read"));
  }
}

TEST(TensorflowAttributes, AreReadOrHarmlessOrRefusedByName) {
  const auto with = [](const std::string& op, const std::string& attribute) {
    TextGraph graph;
    graph.placeholder("x", {1, 1}).ints("i", {1}, "0").node("y", op, {"x", op == "MatMul" ? "x" : "i"}, attribute);
    return try_import(graph.path()).messages;
  };
  EXPECT_THAT(with("MatMul", attr("grad_a", "b: true") + attr("_hint", "i: 1")), Not(HasSubstr("error")));
  EXPECT_THAT(with("MatMul", attr("conjugate", "b: true")), HasSubstr("the attribute conjugate of MatMul"));
  EXPECT_THAT(with("GatherNd", attr("bad_indices_policy", "s: 'IGNORE'")), HasSubstr("bad_indices_policy"));
}

TEST(TensorflowTraining, LeavesAnUnrelatedFlagAsAnInput) {
  TextGraph graph;
  graph.placeholder("x", {1})
      .placeholder("flip", {}, "DT_BOOL")
      .node("fork", "Switch", {"x", "flip"})
      .node("negated", "Neg", {"fork:1"})
      .node("y", "Merge", {"fork", "negated"});
  EXPECT_EQ(imported(graph.path(), {.outputs = {"y"}}).inputs().size(), 2);
  const ImportOptions flipped{.outputs = {"y"}, .settings = {{"flip", Tensor::scalar(1)}}};
  EXPECT_THAT(output_for(imported(graph.path(), flipped), {3}), ElementsAre(-3));
  EXPECT_FALSE(frozen(graph.path(), flipped).operators_after.contains("Switch"));
}

TEST(TensorflowFreezing, FoldsSpeltOutBatchNorm) {
  TextGraph graph;
  graph.placeholder("x", {-1, 1})
      .floats("w", {1, 2}, "1, 2")
      .floats("mean", {2}, "1, 3")
      .floats("deviation", {2}, "2, 4")
      .floats("beta", {2}, "10, 20")
      .node("product", "MatMul", {"x", "w"})
      .node("centred", "Sub", {"product", "mean"})
      .node("scaled", "RealDiv", {"centred", "deviation"})
      .node("y", "Add", {"beta", "scaled"});
  const TemporaryFolder folder;
  const FrozenTensorflow result = frozen(graph.path());
  EXPECT_EQ(result.operators_after, (std::map<std::string, int64_t>{
                                        {"Add", 1}, {"Const", 2}, {"Identity", 1}, {"MatMul", 1}, {"Placeholder", 1}}));
  EXPECT_THAT(output_for(imported(folder.write("f.pb", result.bytes)), {5}), ElementsAre(12, 21.75));

  // A layer with another reader must keep its weights.
  const Graph both = imported(graph.path(), {.outputs = {"product", "y"}});
  EXPECT_THAT(output_for(both, {5}), ElementsAre(5, 10));
}

TEST(TensorflowFreezing, KeepsWhatCannotBeCompiled) {
  TextGraph graph;
  graph.placeholder("x", {2}).node("a", "Lgamma", {"x"}).node("y", "Digamma", {"a"}, attr("mine", "s: 'kept as is'"));
  EXPECT_THAT(refusal(graph.path()), AllOf(HasSubstr("\"a\" (Lgamma)"), HasSubstr("\"y\" (Digamma)")));
  EXPECT_THAT(frozen(graph.path()).bytes, HasSubstr("kept as is"));
}

TEST(TensorflowInputs, CutAPipelineWithSeveralResults) {
  TextGraph graph;
  graph.node("next", "IteratorGetNext", {}, attr("output_shapes", "list { shape { dim { size: -1 } } shape {} }"))
      .node("y", "Sub", {"next:1", "next"});
  EXPECT_THAT(refusal(graph.path()), HasSubstr("--inputs"));
  const ImportOptions options{.inputs = {"next:1", "next:0"}};
  const TemporaryFolder folder;
  for (const Path& path : {graph.path(), folder.write("f.pb", frozen(graph.path(), options).bytes)}) {
    EXPECT_THAT(evaluate(imported(path, options), {Tensor::scalar(5), Tensor::from_floats({1}, {2})})[0].to_floats(),
                ElementsAre(3));
  }
}

TEST(TensorflowInputs, AnEmptyShapeOnceMeantUnknown) {
  TextGraph graph;
  graph.placeholder("x", {}).node("y", "Neg", {"x"});
  EXPECT_EQ(imported(graph.path(22)).inputs()[0].value.shape(), Shape{});
  EXPECT_THAT(refusal(graph.path(21)), HasSubstr("--shape x="));
  EXPECT_EQ(imported(graph.path(21), {.shapes = {{"x", {2, 3}}}}).inputs()[0].value.shape(), (Shape{2, 3}));
}

TEST(TensorflowControlFlow, ALoopsLengthMustBeFixed) {
  TextGraph graph;
  add_doubling_loop(graph.placeholder("n", {}, "DT_INT32"), "n");
  EXPECT_THAT(refusal(graph.path(), {.outputs = {"y"}}),
              AllOf(HasSubstr("depends on the data"), HasSubstr("\"doubling\"")));
  for (const int steps : {0, 1, 2, 10}) {
    const ImportOptions options{.outputs = {"y"}, .settings = {{"n", Tensor::scalar(static_cast<float>(steps))}}};
    EXPECT_THAT(output_for(imported(graph.path(), options), {3}), ElementsAre(3 << steps));
  }
  EXPECT_THAT(refusal(graph.path(), {.outputs = {"x_sum"}}), HasSubstr("outside loops"));
}

TEST(TensorflowControlFlow, BranchesMustHaveOneShape) {
  TextGraph graph;
  graph.placeholder("x", {2})
      .placeholder("flag", {}, "DT_BOOL")
      .node("fork", "Switch", {"x", "flag"})
      .node("pair", "Pack", {"fork:1", "fork:1"})
      .node("join", "Merge", {"fork", "pair"});
  EXPECT_THAT(refusal(graph.path(), {.outputs = {"join"}}), AllOf(HasSubstr("\"join\""), HasSubstr("2x2")));
}

TEST(TensorflowBadGraphs, AreRefused) {
  const ImportOptions y{.outputs = {"y"}};
  EXPECT_THAT(refusal(TextGraph().node("y", "Neg", {"y"}).path(), y), HasSubstr("its own result"));
  EXPECT_THAT(refusal(TextGraph().node("y", "Neg", {"gone"}).path(), y), HasSubstr("no node \"gone\""));
  EXPECT_THAT(refusal(TextGraph().node("y", "Neg").path(), y), HasSubstr("input 0 is missing"));
  EXPECT_THAT(refusal(TextGraph().floats("y", {2}, "1, 2, 3").path(), y), HasSubstr("lists 3 values"));
  EXPECT_THAT(refusal(TextGraph().floats("y", {1 << 30, 1 << 30}, "1").path(), y), HasSubstr("error[limit]"));
  EXPECT_THAT(refusal(TextGraph().placeholder("x", {1}).node("y", "Neg", {"x:2"}).path(), y), HasSubstr("output 2"));
  EXPECT_THAT(refusal(TextGraph().append("node { name: ").path(), y),
              AllOf(HasSubstr("cut short"), HasSubstr("line 1")));

  TextGraph recursive;
  recursive.node("y", "f").append(
      "library { function { signature { name: 'f' output_arg { name: 'r' } } node_def { name: 'again' op: 'f' } "
      "ret { key: 'r' value: 'again:r:0' } } }");
  EXPECT_THAT(refusal(recursive.path(), y), HasSubstr("calls itself"));
}

RC_GTEST_PROP(TensorflowStridedSlice, FollowsPython, ()) {
  const int size = *rc::gen::inRange(1, 7);
  const int start = *rc::gen::resize(100, rc::gen::inRange(-9, 9));
  const int stop = *rc::gen::resize(100, rc::gen::inRange(-9, 9));
  const int step = *rc::gen::element(-3, -2, -1, 1, 2, 3);
  const bool open_start = *rc::gen::arbitrary<bool>();
  const bool open_stop = *rc::gen::arbitrary<bool>();
  TextGraph graph;
  graph.placeholder("x", {size})
      .ints("start", {1}, std::to_string(start))
      .ints("stop", {1}, std::to_string(stop))
      .ints("step", {1}, std::to_string(step))
      .node("y", "StridedSlice", {"x", "start", "stop", "step"},
            attr("begin_mask", open_start ? "i: 1" : "i: 0") + attr("end_mask", open_stop ? "i: 1" : "i: 0"));

  const int low = step > 0 ? 0 : -1;
  const int high = step > 0 ? size : size - 1;
  const auto bound = [&](int index) { return std::clamp(index < 0 ? index + size : index, low, high); };
  const int end = open_stop ? (step > 0 ? high : low) : bound(stop);
  std::vector<float> wanted;
  for (int i = open_start ? (step > 0 ? low : high) : bound(start); step > 0 ? i < end : i > end; i += step) {
    wanted.push_back(static_cast<float>(i));
  }
  std::vector<float> x(size);
  std::iota(x.begin(), x.end(), 0.0F);
  RC_ASSERT(output_for(imported(graph.path()), x) == wanted);
}

}  // namespace
}  // namespace firn::tensorflow_test
