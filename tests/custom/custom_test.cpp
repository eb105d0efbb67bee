#include <gmock/gmock.h>

#include "codegen/generate.h"
#include "custom/c_code.h"
#include "custom/flex_options.h"
#include "custom/registry.h"
#include "custom/scaffold.h"
#include "custom/size_expression.h"
#include "emit/tflm/emit_tflm.h"
#include "import/tflite/import.h"
#include "ir/interpreter.h"
#include "ops/convert.h"
#include "quantize/quantize.h"
#include "support/messages.h"
#include "support/process.h"

namespace firn::custom {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Changes = std::vector<std::pair<std::string, std::string>>;

std::shared_ptr<const Registry> load(const Path& folder) {
  Diagnostics diagnostics;
  return std::make_shared<Registry>(Registry::load({folder}, diagnostics));
}

std::string load_complaint(const TemporaryFolder& folder) {
  return messages_of([&](Diagnostics& diagnostics) { Registry::load({folder.path()}, diagnostics); });
}

/// Writes what `op new` gives, with the first of each text replaced in each file.
void write_operator(const TemporaryFolder& folder, const std::string& name, const Changes& changes = {},
                    const Path& under = "") {
  for (OutputFile& file : scaffold(name, folder.path() / "fresh")) {
    for (const auto& [old, replacement] : changes) {
      if (const size_t at = file.bytes.find(old); at != std::string::npos)
        file.bytes.replace(at, old.size(), replacement);
    }
    folder.write(under / file.path.filename(), file.bytes);
  }
}

Graph one_call(const std::shared_ptr<const Definition>& definition, const Type& input, const Use& use) {
  Builder b;
  b.output("y", add_call(b, definition, use, {b.input("x", input)}).front());
  return b.finish();
}

AttributeValue integer(double value) { return {AttributeType::integer, {value}}; }

/// Builds the C files as strict C99, and runs the program.
ProcessResult build_and_run(const TemporaryFolder& folder, const std::vector<std::string>& files) {
  std::vector<std::string> command = {"cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", "program"};
  command.insert(command.end(), files.begin(), files.end());
  const ProcessResult built = run_process(command, folder.path());
  return built.ok() ? run_process({(folder.path() / "program").string()}, folder.path()) : built;
}

TEST(Scaffold, PassesItsOwnTestAndRuns) {
  const TemporaryFolder folder;
  write_operator(folder, "My_Gain");
  EXPECT_EQ(build_and_run(folder, {"My_Gain_test.c"}).output, "float32: ok\nint8: ok\n");
  const Graph graph = one_call(load(folder.path())->find("My_Gain"), {DType::f32, {2}}, {{{"gain", integer(3)}}});
  EXPECT_THAT(evaluate(graph, {Tensor::from_floats({2}, {1, -2})})[0].to_floats(), ElementsAre(3, -6));
  EXPECT_THAT(messages_of([&](Diagnostics&) { scaffold("My_Gain", folder.path()); }), HasSubstr("exists already"));
}

TEST(Scaffold, RefusesReservedAndUnsafeNames) {
  const auto refusal = [](const std::string& name) {
    return messages_of([&](Diagnostics&) { scaffold(name, "unused"); });
  };
  EXPECT_THAT(refusal("conv_2d"), HasSubstr("builtin operator CONV_2D"));
  EXPECT_THAT(refusal("SignalWindow"), HasSubstr("TFLM's own"));
  for (const char* name : {"", "../x", "a\"b", "a*/b"}) EXPECT_THAT(refusal(name), HasSubstr("bad-name"));
}

TEST(Definitions, ConflictsNameBothFiles) {
  const auto with_second = [](const std::string& name, const Changes& changes) {
    const TemporaryFolder folder;
    write_operator(folder, "My_Gain", {}, "a");
    write_operator(folder, name, changes, "b");
    return load_complaint(folder);
  };
  EXPECT_EQ(with_second("My_Other", {}), "");
  EXPECT_THAT(with_second("My_Gain", {}),
              AllOf(HasSubstr("twice"), HasSubstr("a/My_Gain.toml"), HasSubstr("b/My_Gain.toml")));
  EXPECT_THAT(with_second("MY_GAIN", {}), HasSubstr("differ only in case"));
  EXPECT_THAT(with_second("My_Gain", {{"version = 1", "version = 2"}}), HasSubstr("two versions, 1 and 2"));
  EXPECT_THAT(with_second("My_Other", {{"My_Other_count", "My_Gain_count"}}),
              HasSubstr("both define \"My_Gain_count\""));
}

TEST(Definitions, FaultsNameTheLine) {
  const std::vector<std::array<std::string, 3>> faults = {
      {"format = 1", "format = 2", "format 1, not 2"},
      {"format = 1", "format = ", "not valid TOML"},
      {"version = 1", "version = 1\nscratch = 4", "Op.toml:6"},
      {"\"Op\"", "\"ADD\"", "builtin operator ADD"},
      {"source = \"Op.c\"", "source = \"../Op.c\"", "Op.toml:6"},
      {"\"Op_int8\"", "\"absent\"", "no function \"absent\""},
      {"{ same_as = \"input\" }", "[\"input[0] * gain\"]", "integer attribute"},
      {"default = 1.0", "default = 1.0\nmin = 2", "must be from 2"},
      {"default = 1.0", "default = \"one\"", "should be float"},
      {"quantization = \"calibrated\"", "", "\"quantization\" is missing"},
      {"static int Op_int8", "int Op_int8", "not static"},
      {"static int Op_int8", "static int calls;\nstatic int Op_int8", "mutable global"},
      {"static int Op_int8", "#include \"other.h\"\nstatic int Op_int8", "cannot include"},
  };
  for (const auto& [old, replacement, expected] : faults) {
    const TemporaryFolder folder;
    write_operator(folder, "Op", {{old, replacement}});
    EXPECT_THAT(load_complaint(folder), HasSubstr(expected)) << replacement;
  }
}

TEST(Definitions, AnUnknownOperatorGetsItsNearMatches) {
  EXPECT_THAT(undefined_operator(load("examples/meanpool"), "mynet_meanpool").render(),
              AllOf(HasSubstr("\"MyNet_MeanPool\""), HasSubstr("firn op new mynet_meanpool")));
}

TEST(Definitions, ShapeRulesComputeInIntegers) {
  const auto definition = load("examples/meanpool")->find("MyNet_MeanPool");
  const auto size = [&](std::string_view rule) {
    return evaluate_size(rule, *definition, std::vector<Type>{{DType::f32, {1, 7, 9, 2}}}, {integer(3), integer(2)});
  };
  EXPECT_EQ(size("(input[1] - kernel) / stride + 1"), 3);
  EXPECT_EQ(size("ceil_div(input[-2], stride) * max(input[3], 1) % 7"), 3);
  EXPECT_EQ(size("-7 / 2"), -4);
  for (const char* rule : {"input[4]", "1 / (stride - 2)", "65536 * 65536", "1 +", "input", "4 // 2", "pow(2, 2)"}) {
    EXPECT_THROW(size(rule), Diagnostic) << rule;
  }
}

TEST(Kernels, FailuresAreErrors) {
  const auto run_with = [](const Changes& changes) {
    const TemporaryFolder folder;
    write_operator(folder, "Op", changes);
    const Graph graph = one_call(load(folder.path())->find("Op"), {DType::f32, {1}}, {});
    return messages_of([&](Diagnostics&) { evaluate(graph, {Tensor::from_floats({1}, {1})}); });
  };
  EXPECT_THAT(run_with({{"gain * x[i];\n  return 0", "gain * x[i];\n  return 7"}}), HasSubstr("returned 7"));
  EXPECT_THAT(run_with({{"y[i] = gain * x[i]", "__builtin_trap()"}}), HasSubstr("crashed"));
  EXPECT_THAT(run_with({{"float gain)", "int gain)"}}), AllOf(HasSubstr("do not compile"), HasSubstr("Op_float32")));
}

TEST(Quantizing, FollowsTheDefinitionsRule) {
  // The result's step, and the real result for an input of 1, with a gain of 4 and inputs from 0 to 1.
  const auto quantized = [](const Changes& changes, const quantize::Options& options = {}) {
    const TemporaryFolder folder;
    write_operator(folder, "Op", changes);
    const Graph graph = one_call(load(folder.path())->find("Op"), {DType::f32, {2}}, {{{"gain", integer(4)}}});
    const data::Samples samples(1, [](int64_t) { return std::vector{Tensor::from_floats({2}, {0, 1})}; });
    Diagnostics diagnostics;
    const Graph result = quantize::quantize(graph, samples, options, diagnostics).graph;
    const Type& type = result.inputs()[0].value.type();
    const Tensor x = type.is_float() ? samples.at(0)[0] : ops::converted(samples.at(0)[0], type.element());
    const Tensor y = evaluate(result, {x})[0];
    const bool has_steps = x.type().is_quantized() && y.type().is_quantized();
    return std::tuple(result.nodes().size(), has_steps ? y.quant().scale() / x.quant().scale() : 0,
                      (y.type().is_float() ? y : ops::converted(y, {})).to_floats()[1]);
  };
  using testing::FieldsAre;
  using testing::FloatNear;
  EXPECT_THAT(quantized({}), FieldsAre(1, FloatNear(4, 0.1), FloatNear(4, 0.02)));
  // This rule clips the result, so the float kernel serves unless accuracy is waived.
  const Changes clipping = {{"\"calibrated\"", "{ same_as = \"input\" }"}};
  EXPECT_THAT(quantized(clipping, {.min_sqnr_db = 0}), FieldsAre(1, 1, testing::Lt(2)));
  EXPECT_THAT(std::get<2>(quantized(clipping)), FloatNear(4, 0.02));
  EXPECT_THAT(quantized({{"\"calibrated\"", "{ scale = 0.5, zero_point = 0 }"}}), FieldsAre(1, testing::Gt(50), 4));
  // Without an integer kernel it stays float, between two conversions.
  EXPECT_THAT(quantized({{"int8 = \"Op_int8\"", ""}}), FieldsAre(3, FloatNear(4, 0.1), FloatNear(4, 0.02)));
}

TEST(MeanPool, PassesItsOwnTestAndShipsTheCurrentHeader) {
  const TemporaryFolder folder;
  EXPECT_EQ(build_and_run(folder, {absolute(Path("examples/meanpool/mean_pool_test.c"))}).output,
            "float32: ok\nint8: ok\n");
  EXPECT_EQ(read_file("examples/meanpool/firn_op.h"), fill_template("firn_op.h"));
}

TEST(MeanPool, TakesChannelsFirstFromOnnx) {
  const Graph graph =
      one_call(load("examples/meanpool")->find("MyNet_MeanPool"), {DType::f32, {1, 2, 1, 3}}, {.channels_first = true});
  const Tensor result = evaluate(graph, {Tensor::from_floats({1, 2, 1, 3}, {1, 2, 3, 10, 20, 30})})[0];
  EXPECT_EQ(result, Tensor::from_floats({1, 2, 1, 2}, {1.5, 3, 15, 30}));
}

TEST(MeanPool, RefusesNodesThatDoNotFit) {
  const auto definition = load("examples/meanpool")->find("MyNet_MeanPool");
  const auto refusal = [&](const Type& input, const Use& use) {
    return messages_of([&](Diagnostics&) { one_call(definition, input, use); });
  };
  const Type image{DType::i8, {1, 2, 2, 1}, Quant::uniform(1, 0)};
  EXPECT_THAT(refusal({DType::f32, {4}}, {}), HasSubstr("rank 4"));
  EXPECT_THAT(refusal({DType::i32, image.shape}, {}), HasSubstr("no kernel for int32"));
  EXPECT_THAT(refusal(image, {{{"stride", integer(0)}}}), HasSubstr("\"stride\" is 0"));
  EXPECT_THAT(refusal(image, {{{"strides", integer(1)}}}), HasSubstr("\"strides\", which is not defined"));
  EXPECT_THAT(refusal(image, {.results = {{DType::i8, {}, Quant::uniform(2, 0)}}}), HasSubstr("the rules give"));
}

/// An operator with every kind of attribute, which it writes to its second output.
class EveryAttribute : public testing::Test {
 protected:
  EveryAttribute() {
    folder.write("echo.toml", R"(format = 1
name = "My_Echo"
version = 3
source = "echo.c"
kernels = { float32 = "echo" }
inputs = [{ name = "x", type = "T" }]
outputs = [{ name = "flag", type = "bool", shape = [] }, { name = "y", type = "T", shape = ["sizes[1]"] }]
attributes = [{ name = "sizes", type = "ints" }, { name = "on", type = "bool", default = true },
              { name = "mode", type = "string", default = "$in0\"??/" }, { name = "gains", type = "floats", default = [0.5] },
              { name = "none", type = "floats", default = [] }])");
    folder.write("echo.c", R"(#include <string.h>
#include "firn_op.h"
#define FIRST 0
static int echo(const firn_op_input *x, const firn_op_output *flag, const firn_op_output *y, firn_op_ints sizes, int32_t on,
                const char *mode, firn_op_floats gains, firn_op_floats none) {
  const float values[] = {*(const float *)x->data, (float)sizes.values[FIRST], (float)strlen(mode), gains.values[0], (float)none.count};
  memcpy(y->data, values, sizeof values);
  *(uint8_t *)flag->data = (uint8_t)on;
  return 0;
})");
    registry = load(folder.path());
  }

  [[nodiscard]] Graph graph() const {
    Builder b;
    const Use use{{{"sizes", {AttributeType::integers, {-300, 5}}}}};
    const Values results = add_call(b, registry->find("My_Echo"), use, {b.input("x", {DType::f32, {1}})});
    b.output("y", results[1]);
    b.output("flag", results[0]);
    return b.finish();
  }

  TemporaryFolder folder;
  std::shared_ptr<const Registry> registry;
};

TEST_F(EveryAttribute, SurvivesATfliteFile) {
  Diagnostics diagnostics;
  tflite::Model model = tflite::read_model(tflite::write_model(tflm::lower(graph(), diagnostics)));
  tflite::Operator& op = model.subgraphs[0].operators.at(0);
  EXPECT_EQ(op.custom_name, "My_Echo");
  EXPECT_EQ(decode_options(*op.custom_options).size(), 5);
  const auto results =
      evaluate(import_tflite(model, {.custom_ops = registry}, diagnostics), {Tensor::from_floats({1}, {9})});
  EXPECT_THAT(results[0].to_floats(), ElementsAre(9, -300, 8, 0.5, 0));
  EXPECT_THAT(results[1].to_ints(), ElementsAre(1));

  op.version = 2;
  EXPECT_THAT(messages_of([&](Diagnostics& found) { import_tflite(model, {.custom_ops = registry}, found); }),
              HasSubstr("version 2 of My_Echo, but version 3"));
}

TEST_F(EveryAttribute, TwoModelsLinkIntoOneProgram) {
  for (const std::string name : {"a", "b"}) {
    const codegen::Program program = codegen::emit(graph(), {.name = name});
    folder.write(name + ".h", program.header);
    folder.write(name + ".c", program.source);
  }
  folder.write("main.c", R"(#include <stdio.h>
#include "a.h"
#include "b.h"
static long double arena[A_ARENA_BYTES];
int main(void) {
  a_init(arena);
  b_init(arena);
  *b_input0(arena) = 9;
  if (b_invoke(arena) != 0) return 1;
  for (int i = 0; i < 5; ++i) printf("%g ", b_output0(arena)[i]);
  return 0;
}
)");
  EXPECT_EQ(build_and_run(folder, {"main.c", "a.c", "b.c"}).output, "9 -300 8 0.5 0 ");
}

TEST_F(EveryAttribute, TheBundleRegistersItsAdapter) {
  Diagnostics diagnostics;
  std::map<std::string, std::string> files;
  for (const OutputFile& file : tflm::bundle(graph(), tflm::lower(graph(), diagnostics), "net"))
    files[file.path] = file.bytes;
  EXPECT_THAT(files["net_tflm.cc"], HasSubstr("AddCustom(\"My_Echo\", net_My_Echo_registration())"));
  EXPECT_THAT(files["net_My_Echo_adapter.cc"],
              AllOf(HasSubstr("net_My_Echo_registration()"), testing::Not(HasSubstr("@"))));
  folder.write("kernels.c",
               files["net_My_Echo_kernels.c"] + "int main(void) { return net_My_Echo_run(1, 0, 0, 0) + 1; }\n");
  EXPECT_EQ(build_and_run(folder, {"kernels.c"}).status, 0);
}

TEST(Options, ReadsWhatFlatBuffersWritesAndRefusesDamage) {
  // flexbuffers.Dumps({"kernel": 3, "stride": 2}) in Python.
  const std::string bytes("kernel\0stride\0\x02\x0f\x09\x02\x01\x02\x03\x02\x04\x04\x04\x24\x01", 27);
  EXPECT_EQ(decode_options(bytes), (NamedAttributes{{"kernel", integer(3)}, {"stride", integer(2)}}));
  for (size_t length = 1; length < bytes.size(); ++length)
    EXPECT_THROW(decode_options(bytes.substr(0, length)), Diagnostic);
}

}  // namespace
}  // namespace firn::custom
