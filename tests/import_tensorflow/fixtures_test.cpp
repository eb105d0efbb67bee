// Models that TensorFlow wrote, against what TensorFlow computes for them.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "import/tensorflow/read/checkpoint.h"
#include "import/tensorflow/read/table.h"
#include "import_tensorflow/helpers.h"
#include "ir/loop.h"
#include "ops/convolution.h"
#include "support/text.h"

namespace firn::tensorflow_test {
namespace {

struct Recorded {
  std::string name;
  std::string shape;
  std::vector<float> values;
};

struct Invocation {
  std::vector<Recorded> inputs;
  std::vector<Recorded> outputs;
};

std::vector<Invocation> recording(const std::string& name) {
  std::vector<Invocation> invocations(1);
  for (const std::string& line : split(read_file(fixture(name + ".expected")), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (line == "next") invocations.emplace_back();
    if (words.size() < 3) continue;
    Recorded tensor{words[1], words[2]};
    for (size_t i = 3; i < words.size(); ++i) tensor.values.push_back(std::stof(words[i]));
    (words[0] == "in" ? invocations.back().inputs : invocations.back().outputs).push_back(tensor);
  }
  return invocations;
}

ImportOptions with_recorded_outputs(const std::string& name) {
  ImportOptions options;
  const Invocation first = recording(name).front();
  for (const Recorded& output : first.outputs) options.outputs.push_back(output.name);
  return options;
}

Graph import_recorded(const std::string& name) { return imported(fixture(name + ".pb"), with_recorded_outputs(name)); }

void expect_as_recorded(const Graph& graph, const std::string& name) {
  Interpreter interpreter(graph);
  for (const Invocation& invocation : recording(name)) {
    ASSERT_EQ(graph.inputs().size(), invocation.inputs.size());
    ASSERT_EQ(graph.outputs().size(), invocation.outputs.size());
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < invocation.inputs.size(); ++i) {
      const auto& [input_name, value] = graph.inputs()[i];
      ASSERT_EQ(input_name, invocation.inputs[i].name);
      const Tensor floats = Tensor::from_floats(value.shape(), invocation.inputs[i].values);
      inputs.push_back(value.type().is_float() ? floats : Tensor::from_ints(value.type(), floats.to_ints()));
    }
    const std::vector<Tensor> outputs = interpreter.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Recorded& wanted = invocation.outputs[i];
      EXPECT_EQ(graph.outputs()[i].name, wanted.name);
      EXPECT_EQ(to_string(outputs[i].shape()), wanted.shape) << wanted.name;
      EXPECT_THAT(outputs[i].to_floats(), testing::Pointwise(testing::FloatNear(2e-4F), wanted.values)) << wanted.name;
    }
  }
}

/// A copy of the training checkpoint, to damage.
struct TrainingCopy {
  TemporaryFolder folder;
  Path index = folder.path() / "model.ckpt-7.index";
  Path data = folder.path() / "model.ckpt-7.data-00000-of-00001";

  TrainingCopy() { std::filesystem::copy(fixture("training"), folder.path()); }
  [[nodiscard]] std::string fault() const { return refusal(folder.path(), {.outputs = {"probs"}}); }
};

class TensorflowGraph : public testing::TestWithParam<std::string> {};

TEST_P(TensorflowGraph, ComputesWhatTensorflowDoes) { expect_as_recorded(import_recorded(GetParam()), GetParam()); }

TEST_P(TensorflowGraph, ComputesTheSameOnceFrozen) {
  const ImportOptions options = with_recorded_outputs(GetParam());
  const TemporaryFolder folder;
  const Path path = folder.write("frozen.pb", frozen(fixture(GetParam() + ".pb"), options).bytes);
  expect_as_recorded(imported(path, options), GetParam());
}

INSTANTIATE_TEST_SUITE_P(Fixtures, TensorflowGraph,
                         testing::Values("elementwise", "movement", "layers", "volumes", "selections", "dilated",
                                         "fake_quant", "scan_v1", "scan_v2", "nested_loops", "growing_loop",
                                         "branches_v1", "branches_v2", "cases", "edges", "suppression", "resampling"),
                         [](const auto& info) { return info.param; });

TEST(TensorflowLoops, StayLoops) {
  for (const auto& [name, steps] : {std::pair("scan_v1", 5), std::pair("scan_v2", 5), std::pair("nested_loops", 4)}) {
    const Graph graph = import_recorded(name);
    ASSERT_EQ(count_of(graph, "loop"), 1) << name;
    for (const Node* node : graph.nodes()) {
      const Loop* loop = node->op.as<Loop>();
      if (loop == nullptr) continue;
      EXPECT_EQ(loop->steps, steps);
      EXPECT_EQ(count_of(loop->body, "gather"), 0);
      EXPECT_EQ(count_of(loop->body, "loop"), steps == 4 ? 1 : 0);
    }
  }
}

TEST(TensorflowLoops, AreUnrolledWithAWarningIfShapesChange) {
  EXPECT_THAT(try_import(fixture("growing_loop.pb"), {.outputs = {"out/y"}}).messages,
              HasSubstr("warning[unrolled-loop]: the 3 steps"));
}

TEST(TensorflowLayers, SpaceToBatchBecomesDilation) {
  const Graph graph = import_recorded("dilated");
  EXPECT_EQ(count_of(graph, "conv"), 2);
  EXPECT_EQ(count_of(graph, "transpose") + count_of(graph, "pad"), 0);
  EXPECT_EQ(graph.outputs()[0].value.made_by<ops::Conv>()->window.x, (ops::WindowAxis{3, 1, 2, 2, 2}));
}

TEST(TensorflowLayers, FakeQuantizationKeepsItsRanges) {
  const Graph graph = import_recorded("fake_quant");
  const Node& dense = *graph.outputs()[0].value.producer();
  // -1.1 to 2 in 255 steps puts zero at step 90.48; the weights have 254 steps over 4 and over 2.
  const Quant& activations = dense.inputs[0].producer()->inputs[0].quant();
  EXPECT_FLOAT_EQ(activations.scale(), 3.1F / 255);
  EXPECT_EQ(activations.zero_point(), 90 - 128);
  EXPECT_EQ(dense.inputs[1].quant(), (Quant{{4.0F / 254, 2.0F / 254}, {0, 0}, 0}));
  EXPECT_EQ(
      frozen(fixture("fake_quant.pb"), {.outputs = {"out/dense"}}).operators_after["FakeQuantWithMinMaxVarsPerChannel"],
      1);
}

TEST(TensorflowSavedModel, UsesTheSignaturesKeysInOrder) {
  const Graph graph = imported(fixture("saved_model"));
  expect_as_recorded(graph, "saved_model");
  EXPECT_EQ(graph.outputs()[0].value.dtype(), DType::i64);

  const TemporaryFolder folder;
  const FrozenTensorflow result = frozen(fixture("saved_model"));
  expect_as_recorded(imported(folder.write("frozen.pb", result.bytes), {.outputs = {"best", "sum"}}), "saved_model");
  EXPECT_EQ(result.variables_before, 2);
  EXPECT_FALSE(result.operators_after.contains("StatefulPartitionedCall"));
}

TEST(TensorflowSavedModel, KeepsState) {
  const ImportOptions options{.signature = "stream"};
  expect_as_recorded(imported(fixture("saved_model"), options), "stream");
  EXPECT_THAT(messages_of([&](Diagnostics& report) { freeze_tensorflow(fixture("saved_model"), options, report); }),
              HasSubstr("error[bad-state]"));
}

TEST(TensorflowSavedModel, ListsItsSignatures) {
  EXPECT_THAT(refusal(fixture("saved_model"), {.signature = "serve"}), HasSubstr("serving_default, stream"));
}

TEST(TensorflowCheckpoint, IsFoundByAnyOfItsNames) {
  for (const std::string name : {"", "checkpoint", "model.ckpt-7", "model.ckpt-7.meta", "model.ckpt-7.index",
                                 "model.ckpt-7.data-00000-of-00001"}) {
    expect_as_recorded(imported(fixture("training/" + name), {.outputs = {"probs"}}), "training");
  }
  EXPECT_THAT(refusal(fixture("training.expected"), {}), HasSubstr("training.expected"));
}

TEST(TensorflowCheckpoint, MayComeFromAnotherMachine) {
  const TrainingCopy copy;
  copy.folder.write("checkpoint", R"(model_checkpoint_path: "C:\\runs\\model.ckpt-7")");
  expect_as_recorded(imported(copy.folder.path(), {.outputs = {"probs"}}), "training");
}

TEST(TensorflowCheckpoint, LosesAllOfTraining) {
  EXPECT_THAT(try_import(fixture("training"), {.outputs = {"probs"}}).messages,
              AllOf(HasSubstr("set \"deployed\" to true"), HasSubstr("set \"amount\" to 0")));
  std::vector<std::string> left;
  for (const auto& [op, count] : frozen(fixture("training"), {.outputs = {"probs"}}).operators_after)
    left.push_back(op);
  EXPECT_THAT(left, ElementsAre("Add", "Const", "Conv2D", "MatMul", "Placeholder", "Reshape", "Softmax"));
}

TEST(TensorflowCheckpoint, HelpsToChooseOutputs) {
  EXPECT_THAT(refusal(fixture("training"), {.outputs = {"porbs"}}),
              AllOf(HasSubstr("did you mean probs"), HasSubstr("likely outputs: logits, probs")));
  EXPECT_THAT(refusal(fixture("training"), {.outputs = {"loss"}}), HasSubstr("warning[training-output]"));
}

TEST(TensorflowCheckpoint, JoinsAndCutsSlices) {
  // The second slice starts at 65, which takes two bytes in its key.
  tensorflow::Checkpoint checkpoint(fixture("training/model.ckpt-7"));
  EXPECT_THAT(to_ir(checkpoint.read("wide", tensorflow::parse_slice("130 63,4"))).to_floats(),
              ElementsAre(63, 64, 65, 66));
  EXPECT_THROW(checkpoint.read("wide", tensorflow::parse_slice("130 128,3")), Diagnostic);
}

TEST(TensorflowCheckpoint, ChecksumIsMaskedCrc32c) {
  constexpr uint32_t kCheckValue = 0xe3069283;  // CRC-32C's published value for this text
  EXPECT_EQ(tensorflow::masked_crc32c("123456789"), ((kCheckValue >> 15) | (kCheckValue << 17)) + 0xa282ead8);
}

TEST(TensorflowCheckpoint, NamesWhatIsDamaged) {
  const TrainingCopy copy;
  std::string data = read_file(copy.data);
  for (char& byte : data) byte ^= 1;
  copy.folder.write(copy.data.filename(), data);
  EXPECT_THAT(copy.fault(), AllOf(HasSubstr("\"kernel\""), HasSubstr("\"renamed\""), HasSubstr("checksum")));
  copy.folder.write(copy.data.filename(), "");
  EXPECT_THAT(copy.fault(), HasSubstr("cut short"));
  std::filesystem::remove(copy.data);
  EXPECT_THAT(copy.fault(), AllOf(HasSubstr("error[missing-shard]"), HasSubstr(copy.data.string())));
  copy.folder.write(copy.index.filename(), read_file(copy.index).substr(1));
  EXPECT_THAT(copy.fault(), HasSubstr("index is damaged"));
}

TEST(TensorflowCheckpoint, MustFitTheGraph) {
  const std::string type = TextGraph::attribute("dtype", "type: DT_FLOAT");
  TextGraph graph;
  graph.node("gamma", "VariableV2", {}, type + TextGraph::attribute("shape", "shape { dim { size: 5 } }"))
      .node("gama", "VariableV2", {}, type)
      .node("y", "Add", {"gamma", "gama"});
  EXPECT_THAT(refusal(graph.path(), {.outputs = {"y"}, .checkpoint = fixture("training")}),
              AllOf(HasSubstr("\"gamma\" is float32 5 in the graph, but float32 2"),
                    HasSubstr("\"gama\" is not in the checkpoint")));
  EXPECT_THAT(refusal(graph.path(), {.outputs = {"y"}}), HasSubstr("--checkpoint"));
}

TEST(TensorflowCheckpoint, OfObjectsIsSearchedByVariableName) {
  TextGraph graph;
  graph.node("total", "VariableV2", {}, TextGraph::attribute("dtype", "type: DT_FLOAT"));
  const ImportOptions options{.outputs = {"total"}, .checkpoint = fixture("saved_model/variables/variables")};
  EXPECT_EQ(imported(graph.path(), options).outputs()[0].value.constant()->to_floats(),
            recording("stream").front().outputs.back().values);
}

RC_GTEST_PROP(TensorflowDamage, GivesAGraphOrAnErrorForTheUser, ()) {
  const auto name = *rc::gen::element<std::string>("scan_v1", "scan_v2", "branches_v2", "layers", "movement");
  std::string bytes = read_file(fixture(name + ".pb"));
  const auto anywhere = rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()));
  bytes[*anywhere] ^= static_cast<char>(1 << *rc::gen::inRange(0, 8));
  const TemporaryFolder folder;
  const Outcome outcome = try_import(folder.write("damaged.pb", bytes), with_recorded_outputs(name));
  RC_ASSERT(outcome.graph.has_value() || outcome.messages.find("error[") != std::string::npos);
  RC_ASSERT(outcome.messages.find("error[internal]") == std::string::npos);
}

}  // namespace
}  // namespace firn::tensorflow_test
