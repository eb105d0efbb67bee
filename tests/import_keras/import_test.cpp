// The fixtures hold models that the real Keras saved, with its outputs; see data/generate.py.
#include "import/keras/import.h"

#include <gmock/gmock.h>
#include <hdf5.h>

#include <random>

#include "data/npy.h"
#include "import/common/zip_archive.h"
#include "import/keras/hdf5_file.h"
#include "ir/interpreter.h"
#include "ops/resize.h"
#include "support/messages.h"

namespace firn {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void unzip(const Path& archive_path, const TemporaryFolder& folder, const Path& under = "") {
  const ZipArchive archive(read_file(archive_path), ".zip");
  for (const std::string& name : archive.names()) folder.write(under / name, archive.read(name));
}

class Fixture {
 public:
  explicit Fixture(const std::string& name) { unzip("tests/import_keras/data/" + name + ".zip", folder_); }

  [[nodiscard]] Path path(const std::string& name) const { return folder_.path() / name; }
  [[nodiscard]] Path written(const std::string& name, std::string_view bytes) const {
    return folder_.write(name, bytes);
  }

  [[nodiscard]] std::vector<Tensor> arrays(const std::string& kind) const {
    std::vector<Tensor> found;
    while (exists(path(fmt::format("{}_{}.npy", kind, found.size())))) {
      found.push_back(data::read_npy(path(fmt::format("{}_{}.npy", kind, found.size()))));
    }
    return found;
  }

  /// The .keras model as a folder, with the first of each text in its configuration replaced.
  [[nodiscard]] Path edited(const std::vector<std::pair<std::string, std::string>>& changes) const {
    unzip(path("model.keras"), folder_, "edited");
    std::string config = read_file(path("edited/config.json"));
    for (const auto& [old, replacement] : changes) config.replace(config.find(old), old.size(), replacement);
    return written("edited/config.json", config).parent_path();
  }

 private:
  TemporaryFolder folder_;
};

Graph imported(const Path& path, const ImportOptions& options = {}) {
  return result_of([&](Diagnostics& diagnostics) { return import_keras(path, options, diagnostics); });
}

/// The messages of a failed import; "" if it succeeds.
std::string refusal(const Path& path, const ImportOptions& options = {}) {
  try {
    imported(path, options);
    return "";
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

class MatchesKeras : public testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(MatchesKeras, InBothFormats) {
  const Fixture fixture(fmt::format("keras{}_{}", std::get<0>(GetParam()), std::get<1>(GetParam())));
  const std::vector<Tensor> expected = fixture.arrays("output");
  ASSERT_FALSE(expected.empty());
  ASSERT_TRUE(exists(fixture.path("model.keras")) || exists(fixture.path("model.h5")));
  for (const std::string file : {"model.keras", "model.h5"}) {
    if (!exists(fixture.path(file))) continue;
    const Graph graph = imported(fixture.path(file));
    Interpreter interpreter(graph);
    interpreter.run(fixture.arrays("input"));  // the outputs are those of Keras's second call
    const std::vector<Tensor> results = interpreter.run(fixture.arrays("input"));
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(fmt::format("{}, output {}: {}", file, i, graph.outputs()[i].name));
      EXPECT_EQ(to_string(results[i].type()), to_string(expected[i].type()));
      EXPECT_THAT(results[i].to_floats(), testing::Pointwise(testing::FloatNear(2e-5), expected[i].to_floats()));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fixtures, MatchesKeras,
                         testing::Combine(testing::Values("2", "3"),
                                          testing::Values("spatial", "reshaping", "pointwise", "merging", "recurrent",
                                                          "masking", "attention", "nested", "operations", "stateful",
                                                          "images", "cells", "arguments", "cropping")));

INSTANTIATE_TEST_SUITE_P(Newer, MatchesKeras,
                         testing::Combine(testing::Values("3"),
                                          testing::Values("volumes", "preprocessing", "applications")));

INSTANTIATE_TEST_SUITE_P(Older, MatchesKeras,
                         testing::Combine(testing::Values("2"),
                                          testing::Values("nodes", "quantized", "narrow", "preserving", "pruned",
                                                          "pruned_sequences", "clustered", "qkeras_weights",
                                                          "qkeras_activations", "qkeras_layers", "hgq")));

INSTANTIATE_TEST_SUITE_P(Earlier, MatchesKeras, testing::Values(std::tuple("3.15", "masking")));

TEST(KerasRefusals, NamesEveryUnsupportedLayerInOneRun) {
  const Fixture fixture("keras3_spatial");
  const Path model = fixture.edited({{"\"AveragePooling2D\"", "\"Lambda\""}, {"\"MaxPooling1D\"", "\"Hashing\""}});
  EXPECT_THAT(refusal(model), AllOf(HasSubstr("Lambda layer \"average_pooling2d\""), HasSubstr("class Hashing"),
                                    HasSubstr("compile=False, safe_mode=False).export(\"folder\")")));
  EXPECT_EQ(imported(model, {.outputs = {"conv1d"}}).outputs().at(0).name, "conv1d");
}

TEST(KerasRefusals, AnInputsTypeHidesNoUnsupportedLayer) {
  const Fixture fixture("keras3_spatial");
  const std::pair<std::string, std::string> type{R"("float32", "sparse")", R"("uint16", "sparse")"};
  EXPECT_THAT(refusal(fixture.edited({type})), HasSubstr("uint16"));
  EXPECT_THAT(refusal(fixture.edited({type, {"\"MaxPooling1D\"", "\"Hashing\""}})),
              AllOf(HasSubstr("(InputLayer)"), HasSubstr("uint16"), HasSubstr("class Hashing")));
}

TEST(KerasRefusals, NamesAnOptionThatNothingImplements) {
  const Fixture fixture("keras3_stateful");
  EXPECT_THAT(refusal(fixture.edited({{"\"units\"", "\"peepholes\": true, \"units\""}})), HasSubstr("\"peepholes\""));
  EXPECT_EQ(refusal(fixture.edited({{"\"units\"", "\"peepholes\": false, \"units\""}})), "");
  EXPECT_THAT(refusal(fixture.edited({{"\"tanh\"", "\"my_function\""}})), HasSubstr("\"my_function\""));
}

TEST(KerasRefusals, DoesNotGuessWhetherAProductCastsItsOperand) {
  const Fixture fixture("keras3_arguments");
  EXPECT_THAT(refusal(fixture.edited({{R"(false, "dtype": "int32"})", R"(false, "dtype": "int8"})"}})),
              AllOf(HasSubstr("(Prod)"), HasSubstr("depends on Keras's backend")));
}

TEST(KerasRefusals, DoesNotTakeAUsersClassForTheBuiltInOfThatName) {
  const Fixture fixture("keras3_stateful");
  EXPECT_THAT(
      refusal(fixture.edited({{"\"keras.layers\", \"class_name\": \"LSTM\"", "\"mine\", \"class_name\": \"LSTM\""}})),
      HasSubstr("outside Keras"));
}

TEST(KerasRefusals, NorOneFromTheUsersOwnScript) {
  const Fixture fixture("keras3_stateful");
  EXPECT_THAT(refusal(fixture.edited({{"\"keras.layers\", \"class_name\": \"LSTM\"", "null, \"class_name\": \"LSTM\""},
                                      {"\"seed\": null}, \"registered_name\": null, \"build",
                                       "\"seed\": null}, \"registered_name\": \"LSTM\", \"build"}})),
              HasSubstr("custom_objects={\"LSTM\": LSTM}"));
}

TEST(KerasRefusals, NamesAQuantizeConfigOrQuantizerThatItLacks) {
  EXPECT_THAT(refusal(Fixture("keras2_quantized").edited({{"\"Default8BitConvQuantizeConfig", "\"MyConfig"}})),
              HasSubstr("the class MyConfig"));
  EXPECT_THAT(refusal(Fixture("keras2_qkeras_weights").edited({{"\"qnoise_factor\": 1.0", "\"qnoise_factor\": 0.5"}})),
              HasSubstr("\"qnoise_factor\""));
}

TEST(KerasRefusals, SeesTrainingModeThroughANestedModel) {
  const Fixture fixture("keras2_nested");
  EXPECT_THAT(
      refusal(fixture.edited({{"[\"repeat_vector\", 0, 0, {}]", "[\"repeat_vector\", 0, 0, {\"training\": true}]"}})),
      AllOf(HasSubstr("(BatchNormalization)"), HasSubstr("training=True")));
}

TEST(KerasTraining, WeightsKeepTheirGridsAndWidths) {
  for (const auto& [name, bits] :
       {std::pair{"keras2_quantized", 0}, {"keras2_narrow", 4}, {"keras2_qkeras_layers", 4}}) {
    const Graph graph = imported(Fixture(name).path("model.h5"));
    const auto first = std::ranges::find_if(graph.nodes(), [](const Node* node) { return node->op.name() == "conv"; });
    ASSERT_NE(first, graph.nodes().end());
    EXPECT_TRUE((*first)->inputs[1].quant().per_axis()) << name;
    EXPECT_EQ((*first)->inputs[1].quant().bits, bits) << name;
  }
}

TEST(KerasVersions, BilinearUpSamplingBeforeTensorFlow2StartsAtTheCorner) {
  const Fixture fixture("keras2_reshaping");
  const Path model = fixture.edited({});
  const auto half_pixel = [&](const std::string& version) {
    std::ignore = fixture.written("edited/metadata.json", R"({"keras_version": ")" + version + "\"}");
    return imported(model, {.outputs = {"up_sampling2d_1"}}).outputs().at(0).value.made_by<ops::Resize>()->half_pixel;
  };
  EXPECT_FALSE(half_pixel("2.3.1"));
  EXPECT_TRUE(half_pixel("2.3.0-tf"));
}

TEST(KerasRefusals, NamesTheLayerWhoseWeightsDoNotFit) {
  const Fixture fixture("keras3_stateful");
  EXPECT_THAT(refusal(fixture.edited({{"\"units\": 2", "\"units\": 3"}})),
              AllOf(HasSubstr("(LSTM)"), HasSubstr("2x12")));
}

TEST(KerasRefusals, FindsACycle) {
  const Fixture fixture("keras3_spatial");
  EXPECT_THAT(refusal(fixture.edited({{"\"keras_history\": [\"input_layer\"", "\"keras_history\": [\"conv2d\""}})),
              HasSubstr("its own result"));
}

TEST(KerasRefusals, ExplainsAFileOfWeightsAlone) {
  const Fixture fixture("keras3_stateful");
  EXPECT_THAT(refusal(fixture.edited({}) / "model.weights.h5"),
              AllOf(HasSubstr("weights only"), HasSubstr("model.weights.h5")));
}

TEST(KerasFiles, LayersAndWeightsMayBeTwoFiles) {
  const Fixture fixture("keras2_nested");
  const keras::Hdf5File whole = keras::read_hdf5(read_file(fixture.path("model.h5")));
  const Path json = fixture.written(
      "net.json", R"({"keras_version": "2.22.0", )" + whole.attributes.at("@model_config").front().substr(1));
  EXPECT_THAT(refusal(json), HasSubstr("--checkpoint"));

  // save_weights() puts the layers' groups at the root.
  const Path weights = fixture.path("net_weights.h5");
  const hid_t from = H5Fopen(fixture.path("model.h5").c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t to = H5Fcreate(weights.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  for (const std::string& name : whole.attributes.at("model_weights@layer_names"))
    H5Ocopy(from, ("model_weights/" + name).c_str(), to, name.c_str(), H5P_DEFAULT, H5P_DEFAULT);
  H5Fclose(to);
  H5Fclose(from);

  const std::vector<float> expected = fixture.arrays("output").at(0).to_floats();
  for (const Graph& graph :
       {imported(json), imported(weights), imported(json, {.checkpoint = fixture.path("model.h5")})}) {
    EXPECT_THAT(evaluate(graph, fixture.arrays("input")).at(0).to_floats(),
                testing::Pointwise(testing::FloatNear(2e-5), expected));
  }
  EXPECT_THAT(refusal(fixture.path("model.h5"), {.checkpoint = weights}), HasSubstr("drop the option"));
}

TEST(KerasOptions, CutsAtLayersAndSuggestsNames) {
  const Fixture fixture("keras3_spatial");
  const Graph cut = imported(fixture.path("model.keras"), {.inputs = {"conv1d"}, .outputs = {"conv1d"}});
  EXPECT_EQ(cut.inputs().at(0).value.shape(), (Shape{1, 7, 2}));
  const Graph batched =
      imported(fixture.path("model.keras"), {.outputs = {"conv1d"}, .shapes = {{"input_layer_1", {3, 7, 2}}}});
  EXPECT_EQ(batched.outputs().at(0).value.shape(), (Shape{3, 7, 2}));
  EXPECT_THAT(refusal(fixture.path("model.keras"), {.outputs = {"conv1e"}}), HasSubstr("did you mean conv1d"));
}

TEST(KerasDamage, ACutOffFileIsAnError) {
  const Fixture fixture("keras2_stateful");
  for (const char* name : {"model.h5", "model.keras"}) {
    const std::string bytes = read_file(fixture.path(name));
    for (const size_t length : {size_t{9}, bytes.size() / 2, bytes.size() - 1}) {
      EXPECT_THAT(refusal(fixture.written("cut", bytes.substr(0, length))), HasSubstr("cut off"));
    }
  }
}

TEST(KerasDamage, AChangedByteOfAnArchiveFailsItsChecksum) {
  const Fixture fixture("keras3_stateful");
  std::string bytes = read_file(fixture.path("model.keras"));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_THAT(refusal(fixture.written("changed", bytes)), HasSubstr("CRC"));
}

TEST(KerasDamage, ChangedBytesInHdf5NeverEndThisProcess) {
  const Fixture fixture("keras2_stateful");
  const std::string whole = read_file(fixture.path("model.h5"));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 40; ++trial) {
    std::string bytes = whole;
    for (int i = 0; i < 20; ++i) bytes[8 + random() % (bytes.size() - 8)] = static_cast<char>(random());
    refused += refusal(fixture.written("changed", bytes)).empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 10);
}

TEST(KerasDamage, OtherFilesAreNotFollowed) {
  const Fixture fixture("keras2_stateful");
  const auto changed = [&](const std::function<void(hid_t)>& change) {
    const Path path = fixture.written("changed", read_file(fixture.path("model.h5")));
    const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    change(file);
    H5Fclose(file);
    return refusal(path);
  };
  const Path other = fixture.path("model.h5");
  EXPECT_THAT(
      changed([&](hid_t file) { H5Lcreate_external(other.c_str(), "/", file, "link", H5P_DEFAULT, H5P_DEFAULT); }),
      HasSubstr("another file"));
  EXPECT_THAT(changed([&](hid_t file) {
                const hid_t storage = H5Pcreate(H5P_DATASET_CREATE);
                H5Pset_external(storage, other.c_str(), 0, 4);
                const hid_t space = H5Screate(H5S_SCALAR);
                H5Dclose(H5Dcreate2(file, "stored", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, storage, H5P_DEFAULT));
                H5Sclose(space);
                H5Pclose(storage);
              }),
              HasSubstr("another file"));
}

}  // namespace
}  // namespace firn
