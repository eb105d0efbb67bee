// The fixtures hold programs that the real PyTorch exported, with its outputs; see data/generate.py.
#include "import/pytorch/import.h"

#include <gmock/gmock.h>

#include <random>

#include "data/npy.h"
#include "import/common/zip_archive.h"
#include "import/pytorch/machine.h"
#include "ir/interpreter.h"
#include "ir/loop.h"
#include "ops/composite/normalize.h"
#include "support/messages.h"

namespace firn {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Fixture {
 public:
  explicit Fixture(const std::string& name)
      : archive_(read_file("tests/import_pytorch/data/" + name + ".zip"), ".zip") {}

  [[nodiscard]] Path path(const std::string& name) const { return folder_.write(name, archive_.read(name)); }

  [[nodiscard]] std::vector<Tensor> arrays(const std::string& kind) const {
    std::vector<Tensor> found;
    const auto next = [&] { return fmt::format("{}_{}.npy", kind, found.size()); };
    while (archive_.has(next())) found.push_back(data::read_npy(path(next())));
    return found;
  }

 private:
  ZipArchive archive_;
  TemporaryFolder folder_;
};

Graph imported(const Path& path, const ImportOptions& options = {}) {
  return result_of([&](Diagnostics& diagnostics) { return import_pytorch(path, options, diagnostics); });
}

std::string refusal(const Path& path, const ImportOptions& options = {}) {
  Diagnostics diagnostics;
  EXPECT_THROW(import_pytorch(path, options, diagnostics), AlreadyReported);
  return diagnostics.render();
}

template <typename Operator>
int64_t count_of(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [](const Node* node) { return node->op.as<Operator>() != nullptr; });
}

class MatchesPyTorch : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(MatchesPyTorch, AsExportedAndAsCoreOperators) {
  const auto& [name, file] = GetParam();
  const Fixture fixture(name);
  ImportOptions options;
  if (name == "dynamic") options.shapes["x"] = {1, 2, 6};
  const Graph graph = imported(fixture.path(file), options);
  Interpreter interpreter(graph);
  interpreter.run(fixture.arrays("input"));  // the outputs are those of the second call
  const std::vector<Tensor> results = interpreter.run(fixture.arrays("input"));
  const std::vector<Tensor> expected = fixture.arrays("output");
  ASSERT_EQ(results.size(), expected.size());
  for (size_t i = 0; i < results.size(); ++i) {
    SCOPED_TRACE(fmt::format("output {}: {}", i, graph.outputs()[i].name));
    EXPECT_EQ(to_string(results[i].type()), to_string(expected[i].type()));
    EXPECT_THAT(results[i].to_floats(), testing::Pointwise(testing::FloatNear(2e-5), expected[i].to_floats()));
  }
}

INSTANTIATE_TEST_SUITE_P(
    Fixtures, MatchesPyTorch,
    testing::Combine(testing::Values("arithmetic", "activations", "movement", "indexing", "in_place", "reductions",
                                     "matrices", "convolution", "pooling", "sampling", "normalization", "recurrent",
                                     "attention", "spectra", "quantized", "stateful", "storage", "dynamic"),
                     testing::Values("model.pt2", "core.pt2")));

TEST(PyTorchLayers, StayWhole) {
  EXPECT_EQ(count_of<ops::Normalize>(imported(Fixture("normalization").path("model.pt2"))), 6);
  EXPECT_EQ(count_of<Loop>(imported(Fixture("recurrent").path("model.pt2"), {.outputs = {"layers/0/getitem"}})), 1);
}

TEST(PyTorchLayers, TrainedWeightsKeepTheirGridsAndWidths) {
  const Graph graph = imported(Fixture("quantized").path("model.pt2"));
  for (const size_t i : {0, 1}) {
    const Quant& grid = graph.outputs().at(i).value.producer()->inputs.at(1).quant();
    EXPECT_TRUE(grid.per_axis());
    EXPECT_EQ(grid.bits, i == 0 ? 0 : 4);
  }
}

TEST(PyTorchState, IsTheBuffersThatAreReadAndChanged) {
  for (const char* file : {"model.pt2", "core.pt2"}) {
    const Graph graph = imported(Fixture("stateful").path(file));
    std::vector<std::string> names;
    for (const State& state : graph.states()) names.push_back(state.name);
    EXPECT_THAT(names, testing::UnorderedElementsAre("history", "total", "count"));
  }
}

TEST(PyTorchOptions, ShapesMustBeThoseThatWereExported) {
  const Fixture fixture("dynamic");
  EXPECT_THAT(refusal(fixture.path("model.pt2")), HasSubstr("--shape x=1x2x?"));
  EXPECT_THAT(refusal(fixture.path("model.pt2"), {.shapes = {{"x", {1, 2, 21}}}}), HasSubstr("at most 20"));
  EXPECT_THAT(refusal(fixture.path("model.pt2"), {.shapes = {{"x", {1, 2, 4}}}}), HasSubstr("at least 5"));
}

TEST(PyTorchOptions, ACutTakesATensorBeforeItIsChangedInPlace) {
  const Fixture fixture("dynamic");
  const Path model = fixture.path("model.pt2");
  const Graph front = imported(model, {.outputs = {"conv/conv1d", "relu_"}, .shapes = {{"x", {1, 2, 6}}}});
  EXPECT_EQ(front.outputs().at(0).value.made_by<ops::Clamp>(), nullptr);
  EXPECT_NE(front.outputs().at(1).value.made_by<ops::Clamp>(), nullptr);
  const Graph back = imported(model, {.inputs = {"conv1d"}, .outputs = {"relu_"}, .shapes = {{"conv1d", {1, 2, 6}}}});
  EXPECT_EQ(back.nodes().size(), 1);
  EXPECT_THAT(refusal(model, {.outputs = {"conv1e"}}), HasSubstr("did you mean conv1d"));
}

TEST(PyTorchRefusals, NameEachCauseInOneRun) {
  const Fixture fixture("refused");
  EXPECT_THAT(refusal(fixture.path("model.pt2")), AllOf(HasSubstr("norm/batch_norm"), HasSubstr("model.eval()"),
                                                        HasSubstr("aten.special_i0"), HasSubstr("aten.lgamma")));
  EXPECT_THAT(refusal(fixture.path("model.pt2"), {.outputs = {"getitem_1"}}), HasSubstr("result 1 of aten.max_pool1d"));
  Diagnostics diagnostics;
  EXPECT_TRUE(import_pytorch(fixture.path("model.pt2"), {.outputs = {"dropout"}}, diagnostics).nodes().empty());
  EXPECT_THAT(diagnostics.render(), HasSubstr("exported in training mode"));
}

/// The messages from converting every operation of a program, with inputs for its weights.
std::string messages_of(const std::string& json) {
  Diagnostics diagnostics;
  diagnostics.attempt([&] {
    const pytorch::Program program = pytorch::parse_program(json);
    Builder b;
    pytorch::Machine machine(b, program, diagnostics);
    for (const std::string& name : program.inputs) {
      machine.give(name, b.input(name, {DType::f32, program.facts(name).shape}));
    }
    for (const pytorch::StoredTensor& stored : program.stored) {
      machine.give(stored.name, ops::filled(b, program.facts(stored.name).shape, 1));
    }
    for (const pytorch::Operation& operation : program.operations) {
      if (!pytorch::is_assertion(operation)) machine.run(operation);
    }
  });
  return diagnostics.render();
}

std::string program_text(const std::string& fixture) {
  const ZipArchive archive(read_file(Fixture(fixture).path("model.pt2")), ".pt2");
  return archive.read("archive/models/model.json");
}

TEST(PyTorchRefusals, NameAnArgumentThatNothingImplements) {
  std::string json = program_text("activations");
  EXPECT_EQ(messages_of(json), "");
  json.replace(json.find("negative_slope"), 8, "sideways");
  EXPECT_THAT(messages_of(json), HasSubstr("the argument \"sideways_slope\" is not supported in aten.leaky_relu"));
}

TEST(PyTorchDamage, ChangedNumbersGiveMessagesAndNothingWorse) {
  std::mt19937 random(1);
  int refused = 0;
  for (const char* name : {"movement", "indexing", "in_place", "convolution", "pooling", "sampling", "recurrent"}) {
    const std::string whole = program_text(name);
    const size_t nodes = whole.find("\"tensor_values\"");
    for (int trial = 0; trial < 3; ++trial) {
      std::string json = whole;
      for (size_t at = json.find("\"as_int"); at < nodes; at = json.find("\"as_int", at + 1)) {
        if (random() % 4 == 0) json[json.find_first_of("0123456789", at)] = static_cast<char>('0' + random() % 10);
      }
      refused += messages_of(json).empty() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 10);
}

TEST(PyTorchDamage, ACutOffFileIsAnError) {
  const TemporaryFolder folder;
  const std::string bytes = read_file(Fixture("stateful").path("model.pt2"));
  EXPECT_THAT(refusal(folder.write("cut.pt2", bytes.substr(0, bytes.size() / 2))), HasSubstr("cut off"));
}

}  // namespace
}  // namespace firn
