#include "import/tflite/import.h"

#include <gmock/gmock.h>

#include <random>

#include "codegen/on_host.h"
#include "emit/tflm/emit_tflm.h"
#include "formats/tflite/tflm_kernels.h"
#include "ir/interpreter.h"
#include "ir/loop.h"
#include "passes/passes.h"
#include "support/messages.h"

namespace firn::tflite {
namespace {

using ::testing::AllOf;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

std::string fixture(const std::string& file) { return read_file(Path("tests/import_tflite/data") / file); }

Graph imported(const Model& model, const ImportOptions& options = {}) {
  return result_of([&](Diagnostics& diagnostics) { return import_tflite(model, options, diagnostics); });
}

/// All that an import says, whether or not it succeeds.
std::string messages(std::string_view bytes, const ImportOptions& options = {}) {
  return messages_of([&](Diagnostics& diagnostics) { import_tflite(read_model(bytes), options, diagnostics); });
}

using Invocations = std::vector<std::vector<Tensor>>;

/// Plays the invocations that data/make.py recorded on a real interpreter.
void expect_recording(const Graph& graph, const std::string& name,
                      const std::function<Invocations(const Invocations&)>& play) {
  SCOPED_TRACE(name);
  const std::string recording = fixture(name + ".bin");
  Invocations inputs;
  Invocations wanted;
  for (std::string_view rest = recording; !rest.empty();) {
    for (const auto& [ports, tensors] :
         {std::pair{&graph.inputs(), &inputs.emplace_back()}, {&graph.outputs(), &wanted.emplace_back()}}) {
      for (const Port& port : *ports) {
        tensors->push_back(Tensor::from_bytes(port.value.type(), rest.substr(0, port.value.type().bytes())));
        rest.remove_prefix(port.value.type().bytes());
      }
    }
  }
  ASSERT_GE(inputs.size(), 3U);
  // Asymmetric weights are computed in float, so a tie may round the other way.
  const float tolerance = name == "asymmetric_uint8" ? 1 : 2e-5F;
  const Invocations got = play(inputs);
  for (size_t step = 0; step < wanted.size(); ++step) {
    for (size_t k = 0; k < wanted[step].size(); ++k) {
      if (wanted[step][k].type().is_float() || tolerance == 1) {
        EXPECT_THAT(got[step][k].to_floats(), Pointwise(FloatNear(tolerance), wanted[step][k].to_floats()))
            << "output " << k;
      } else {
        EXPECT_EQ(got[step][k].to_ints(), wanted[step][k].to_ints()) << "output " << k << " of step " << step;
      }
    }
  }
}

void expect_recording(const Graph& graph, const std::string& name) {
  expect_recording(graph, name, [&](const Invocations& inputs) {
    Interpreter interpreter(graph);
    Invocations outputs;
    for (const std::vector<Tensor>& sample : inputs) outputs.push_back(interpreter.run(sample));
    return outputs;
  });
}

class TfliteFixture : public ::testing::TestWithParam<const char*> {
 protected:
  std::string name_ = GetParam();
  std::string bytes_ = fixture(name_ + ".tflite");
};

TEST_P(TfliteFixture, ComputesWhatTheInterpreterDid) { expect_recording(imported(read_model(bytes_)), name_); }

TEST_P(TfliteFixture, StillDoesAfterLoweringForTflm) {
  Diagnostics diagnostics;
  const Model lowered = tflm::lower(passes::narrow_int64(imported(read_model(bytes_))), diagnostics);
  expect_recording(imported(read_model(write_model(lowered))), name_);
}

TEST_P(TfliteFixture, DamageIsNeverAnInternalError) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the same damage every time
  for (int round = 0; round < 150; ++round) {
    std::string damaged = bytes_;
    damaged[random() % damaged.size()] = static_cast<char>(round % 2 == 0 ? random() : random() % 8);
    EXPECT_THAT(messages(damaged), ::testing::Not(HasSubstr("[internal]"))) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(All, TfliteFixture,
                         ::testing::Values("asymmetric_uint8", "control_flow", "functions", "functions_int8_tflm",
                                           "int4_tflm", "mediapipe", "sparse", "recurrent", "recurrent_flex",
                                           "signal_buffers_tflm", "signal_front_end_tflm", "signal_transforms_tflm",
                                           "layers_float16", "layers_int16_tflm", "layers_int8_tflm", "lstm_float_tflm",
                                           "lstm_int16_tflm", "lstm_int8_tflm", "moves", "svdf_float_tflm",
                                           "svdf_int16_tflm", "svdf_int8_tflm", "uint8_ports_tflm"),
                         [](const auto& each) { return std::string(each.param); });

TEST(TfliteLoops, StayLoops) {
  for (const char* file : {"control_flow.tflite", "recurrent.tflite", "recurrent_flex.tflite"}) {
    const Graph graph = imported(read_model(fixture(file)));
    const auto loops = std::ranges::count(graph.nodes(), Loop::kName, [](const Node* node) { return node->op.name(); });
    EXPECT_EQ(loops, file[0] == 'c' ? 1 : 3) << file;
    EXPECT_LT(graph.nodes().size(), 24U) << file;
  }
}

TEST(TfliteSignal, TheCComputesWhatTflmDid) {
  for (const std::string name : {"signal_buffers_tflm", "signal_front_end_tflm", "signal_transforms_tflm"}) {
    const Graph graph = passes::optimize(imported(read_model(fixture(name + ".tflite"))));
    expect_recording(graph, name, [&](const Invocations& inputs) {
      return firn::testing::run_on_host(codegen::emit(graph, {}), graph, inputs);
    });
  }
}

/// input -> FULLY_CONNECTED -> hidden -> RELU -> output, with the weights (1, -2).
Model small_model() {
  Model model;
  model.buffers.emplace_back(Tensor::from_floats({2}, {1, -2}).bytes());
  model.subgraphs.push_back(
      {.tensors = {{.name = "input", .shape = {1, 2}, .open_shape = {-1, 2}},
                   {.name = "weights", .shape = {1, 2}, .buffer = 1},
                   {.name = "hidden", .shape = {1, 1}},
                   {.name = "output", .shape = {1, 1}}},
       .inputs = {0},
       .outputs = {3},
       .operators = {{Builtin::FULLY_CONNECTED, {0, 1, kNoTensor}, {2}}, {Builtin::RELU, {2}, {3}}}});
  return model;
}

std::vector<float> first_output(const Graph& graph, const Tensor& input) {
  return evaluate(graph, {input})[0].to_floats();
}

TEST(TfliteOptions, CutAndResizeTheGraph) {
  const Tensor input = Tensor::from_floats({1, 2}, {1, 3});
  EXPECT_THAT(first_output(imported(small_model()), input), ::testing::ElementsAre(0));
  EXPECT_THAT(first_output(imported(small_model(), {.outputs = {"hidden:0"}}), input), ::testing::ElementsAre(-5));
  EXPECT_THAT(first_output(imported(small_model(), {.inputs = {"hidden"}}), Tensor::from_floats({1, 1}, {4})),
              ::testing::ElementsAre(4));
  EXPECT_THAT(
      first_output(imported(small_model(), {.shapes = {{"input", {2, 2}}}}), Tensor::from_floats({2, 2}, {5, 1, 9, 1})),
      ::testing::ElementsAre(3, 7));
  EXPECT_THAT(messages(write_model(small_model()), {.outputs = {"hiden"}}), HasSubstr("hidden"));
}

TEST(TfliteOperators, ReverseSequencesOfComputedLengths) {
  const Model model{
      .subgraphs = {{.tensors = {{.name = "x", .shape = {3, 2}},
                                 {.name = "lengths", .type = TensorType::int32, .shape = {2}},
                                 {.name = "y", .shape = {3, 2}}},
                     .inputs = {0, 1},
                     .outputs = {2},
                     .operators = {{Builtin::REVERSE_SEQUENCE, {0, 1}, {2}, {.axis = 0, .batch_axes = 1}}}}}};
  const std::vector inputs = {Tensor::from_floats({3, 2}, {1, 10, 2, 20, 3, 30}),
                              Tensor::from_ints({DType::i32, {2}}, {2, 3})};
  EXPECT_THAT(evaluate(imported(read_model(write_model(model))), inputs)[0].to_floats(),
              ::testing::ElementsAre(2, 30, 1, 20, 3, 10));
}

TEST(TfliteOperators, TransposedConvolutionsTakeTheDeclaredShapeForAComputedOne) {
  const Tensor filter = Tensor::from_floats({1, 1, 2, 1}, {1, 10});
  Model model{
      .subgraphs = {{.tensors = {{.name = "size", .type = TensorType::int32, .shape = {4}},
                                 {.name = "filter", .shape = filter.shape(), .buffer = 1},
                                 {.name = "x", .shape = {1, 1, 2, 1}},
                                 {.name = "y", .shape = {1, 1, 4, 1}}},
                     .inputs = {0, 2},
                     .outputs = {3},
                     .operators = {{Builtin::TRANSPOSE_CONV, {0, 1, 2}, {3}, {.stride_x = 2, .stride_y = 1}}}}}};
  model.buffers = {"", std::string(filter.bytes())};
  const std::vector inputs = {Tensor::from_ints({DType::i32, {4}}, {1, 1, 4, 1}),
                              Tensor::from_floats({1, 1, 2, 1}, {2, 3})};
  EXPECT_THAT(evaluate(imported(model), inputs)[0].to_floats(), ::testing::ElementsAre(2, 20, 3, 30));
  model.subgraphs[0].tensors[3].shape = {1, 1, 1, 1};
  EXPECT_THAT(messages(write_model(model)), HasSubstr("the output shape is computed at run time"));
}

TEST(TfliteWeights, HybridOnesBecomeFloatAndCheckWarnsOfThem) {
  Model model = small_model();
  model.buffers[1] = "\xE3";  // 3 and -2, in four bits each
  model.subgraphs[0].tensors[1].type = TensorType::int4;
  model.subgraphs[0].tensors[1].quant = Quant::uniform(0.5, 0);
  EXPECT_THAT(first_output(imported(model), Tensor::from_floats({1, 2}, {4, 1})), ::testing::ElementsAre(5));
  EXPECT_EQ(imported(model).nodes()[0]->inputs[1].quant().scales, std::vector{0.5F});  // so that the C stores integers
  EXPECT_EQ(messages(write_model(model)), "");
  EXPECT_THAT(messages(write_model(model), {.allow_undefined_custom_ops = true}),
              AllOf(HasSubstr("warning[hybrid-quantization]"), HasSubstr("hidden")));
}

TEST(TfliteWeights, StayInFourBits) {
  Diagnostics diagnostics;
  const Model lowered = tflm::lower(imported(read_model(fixture("int4_tflm.tflite"))), diagnostics);
  EXPECT_EQ(std::ranges::count(lowered.subgraphs[0].tensors, TensorType::int4, &TensorInfo::type), 3);
}

TEST(TfliteWeights, ABiasMayNameTheAxisOfItsFilter) {
  Model model = read_model(fixture("layers_int8_tflm.tflite"));
  int changed = 0;
  for (TensorInfo& tensor : model.subgraphs[0].tensors) {
    if (tensor.type != TensorType::int32 || !tensor.quant.per_axis()) continue;
    tensor.quant.axis = 3;
    ++changed;
  }
  ASSERT_GT(changed, 0);
  expect_recording(imported(model), "layers_int8_tflm");
}

TEST(TfliteErrors, ListAllUnsupportedOperatorsAndLetCheckGoOn) {
  Model model = small_model();
  model.subgraphs[0].operators[0].code = Builtin::UNIQUE;
  model.subgraphs[0].operators[1] = {
      .code = Builtin::CUSTOM, .inputs = {2}, .outputs = {3}, .custom_name = "CIRCULAR_BUFFER"};
  EXPECT_THAT(messages(write_model(model)),
              AllOf(HasSubstr("error["), HasSubstr("UNIQUE"), HasSubstr("AddCircularBuffer")));
  const ImportOptions check{.allow_undefined_custom_ops = true};
  EXPECT_EQ(imported(model, check).nodes().size(), 2U);
  EXPECT_THAT(messages(write_model(model), check), HasSubstr("TFLM has no UNIQUE"));
}

TEST(TfliteErrors, AskForTheSourceOfAnAcceleratorsFile) {
  for (const char* name : {"ethos-u", "edgetpu-custom-op"}) {
    Model model = small_model();
    model.subgraphs[0].operators[1] = {.code = Builtin::CUSTOM, .inputs = {2}, .outputs = {3}, .custom_name = name};
    EXPECT_THAT(messages(write_model(model)), HasSubstr("that this one was made from"));
  }
}

TEST(TfliteErrors, NameWhatIsInconsistent) {
  const auto after = [](const std::function<void(Model&, Subgraph&)>& damage) {
    Model model = small_model();
    damage(model, model.subgraphs[0]);
    return messages(write_model(model));
  };
  EXPECT_THAT(after([](Model&, Subgraph& g) { g.operators[1].inputs = {9}; }), HasSubstr("tensor 9 does not exist"));
  EXPECT_THAT(after([](Model&, Subgraph& g) { g.tensors[1].buffer = 7; }), HasSubstr("buffer 7 does not exist"));
  EXPECT_THAT(after([](Model& m, Subgraph&) { m.buffers[1].resize(5); }), HasSubstr("needs 8 bytes, but has 5"));
  EXPECT_THAT(after([](Model&, Subgraph& g) { g.tensors[2].shape = {1, 3}; }), HasSubstr("declares 1x3"));
  EXPECT_THAT(after([](Model&, Subgraph& g) { std::swap(g.operators[0], g.operators[1]); }),
              HasSubstr("nothing has written"));
  EXPECT_THAT(after([](Model&, Subgraph& g) { g.operators[1].code = Builtin::WHILE; }), HasSubstr("error["));
  EXPECT_THAT(messages(write_model(small_model()).substr(0, 100)), HasSubstr("not a valid FlatBuffer"));
}

TEST(TflmKernels, NameTheMethodOfEachOperatorOnce) {
  Model model = small_model();
  model.subgraphs[0].operators.push_back({Builtin::RELU, {3}, {2}});
  const std::vector<NeededOperator> needed = needed_operators(model);
  ASSERT_EQ(needed.size(), 2U);
  EXPECT_EQ(needed[0].method, "AddFullyConnected");
  EXPECT_EQ(needed[1].method, "AddRelu");
  EXPECT_EQ(builtin_kernels().size(), 100U);
}

}  // namespace
}  // namespace firn::tflite
