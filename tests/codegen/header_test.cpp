// The macros and inline functions of the generated header, as firmware uses them.
#include <gtest/gtest.h>

#include "codegen/generate.h"
#include "ops/build.h"
#include "support/process.h"

namespace firn::testing {
namespace {

/// Builds `checks` as the body of main(), as C99 and as C++, and runs it.
void expect_in_firmware(const codegen::Program& program, const std::string& checks) {
  const TemporaryFolder folder;
  folder.write("model.h", program.header);
  folder.write("model.c", program.source);
  folder.write("main.c",
               "#include <assert.h>\n#include <math.h>\n#include <string.h>\n#include \"model.h\"\n"
               "int main(void) {\n" +
                   checks + "\nreturn 0;\n}\n");
  const ProcessResult result = run_process({"sh", "-ec", R"(strict="-Wall -Wextra -Wconversion -pedantic -Werror"
    c++ -x c++ $strict -fsyntax-only main.c
    cc -std=c99 $strict -c main.c
    cc model.c main.o -lm -o model
    ./model)"},
                                           folder.path());
  EXPECT_TRUE(result.ok()) << result.output << program.header;
}

TEST(Header, GivesShapesNamesAndConversions) {
  Builder b;
  const Value x = b.input("serving/Audio In:0", {DType::i8, {1, 3, 2}, Quant::uniform(0.5F, -100)});
  b.output("same", x);
  b.output("2 real", ops::convert(b, x, {}));
  expect_in_firmware(codegen::emit(b.finish(), {}), R"(
    static int32_t arena[MODEL_ARENA_BYTES];
    const int shape[MODEL_INPUT0_RANK] = MODEL_INPUT0_SHAPE;
    assert(shape[1] == 3 && MODEL_INPUT0_DIM2 == 2 && sizeof(model_output1_type) == 4);
    assert(MODEL_OUTPUT_2_REAL_ELEMENTS == 6 && MODEL_OUTPUT_2_REAL_BYTES == 24);
    assert(model_input_serving_audio_in(arena) == model_input0(arena));
    assert(model_quantize_input0(0.25f) == -99 && model_quantize_input0(-0.25f) == -101);
    assert(model_quantize_input0(0.24999999f) == -100 && model_quantize_input0(NAN) == -100);
    assert(model_quantize_input0(1e30f) == 127 && model_quantize_input_serving_audio_in(-INFINITY) == -128);
    assert(model_dequantize_output_same(127) == 113.5f && model_dequantize_output1(0.3f) == 0.3f);)");
}

TEST(Header, GivesNoNameThatTwoPortsCouldClaim) {
  Builder b;
  const Value x = b.input("模型", {DType::f32, {}});
  b.output("a.b", x);
  b.output("A/b", ops::add(b, x, 1.0));
  expect_in_firmware(codegen::emit(b.finish(), {}), R"(
#if defined(model_output_a_b) || defined(model_input_)
#error
#endif
    assert(MODEL_INPUT0_RANK == 0 && MODEL_INPUT0_ELEMENTS == 1);)");
}

TEST(Header, KeepsTheNamesOfClassesText) {
  Builder b;
  b.output("label", b.input("x", {DType::i32, {1}}));
  expect_in_firmware(codegen::emit(b.finish(), {.classes = {"idle", "\"?\?/\n1é"}}), R"(
    assert(MODEL_CLASS_COUNT == 2 && strcmp(model_class_name(0), "idle") == 0);
    assert(strcmp(model_class_name(1), "\"?\?/\n1\xc3\xa9") == 0);
    assert(*model_class_name(2) == 0 && *model_class_name(-1) == 0);)");
}

}  // namespace
}  // namespace firn::testing
