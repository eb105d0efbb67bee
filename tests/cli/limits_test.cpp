// Models that ask too much. benchmarks/limits.py measures what such refusals cost.
#include <functional>

#include "cli/program_test.h"
#include "emit/onnx/emit_onnx.h"
#include "ir/builder.h"
#include "ops/build.h"
#include "ops/matrix.h"

namespace firn {
namespace {

struct Limits : ProgramTest {
  /// Writes big.onnx, with one float input.
  void write_big(const Shape& shape, const std::function<Value(Builder&, Value)>& body) const {
    Builder builder;
    const Value x = builder.input("x", {DType::f32, shape});
    builder.output("y", body(builder, x));
    folder_.write("big.onnx", emit_onnx(builder.finish(), "big.onnx").front().bytes);
  }

  /// Writes g.pbtxt: an input of this shape, and `nodes`.
  void write_graph(const std::string& dims, const std::string& nodes) const {
    folder_.write("g.pbtxt", R"(node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
                                attr { key: "shape" value { shape { )" +
                                 dims + " } } } }\n" + nodes);
  }
};

TEST_F(Limits, MemoryHasACeilingThatTheUserCanMove) {
  // Four bytes of file stand for 4 MB.
  write_graph("dim { size: 1000000 }", R"(
      node { name: "c" op: "Const" attr { key: "value" value {
          tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1000000 } } float_val: 2 } } } }
      node { name: "y" op: "Maximum" input: "x" input: "c" })");
  expect_refusal("firn convert g.pbtxt -o g.onnx --host-memory 2M", 1, "raise --host-memory");
  expect_refusal("firn convert g.pbtxt -o g.onnx --host-memory 1", 1, "raise --host-memory");
  succeed("firn convert g.pbtxt -o g.onnx --host-memory 1G");
}

TEST_F(Limits, ReadingEndsAtItsDeadline) {
  // Hundreds of pools over a constant, with 1.6 billion steps each.
  std::string nodes = R"(node { name: "c" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2
      tensor_shape { dim { size: 1 } dim { size: 400 } dim { size: 400 } dim { size: 1 } } } } } })";
  for (int k = 0; k < 500; ++k) {
    nodes += fmt::format(R"(
        node {{ name: "p{0}" op: "MaxPool" input: "c" attr {{ key: "padding" value {{ s: "VALID" }} }}
            attr {{ key: "ksize" value {{ list {{ i: [1, 200, 200, 1] }} }} }}
            attr {{ key: "strides" value {{ list {{ i: [1, 1, 1, 1] }} }} }} }}
        node {{ name: "s{0}" op: "Maximum" input: "{1}" input: "p{0}" }})",
                         k, k == 0 ? "x" : fmt::format("s{}", k - 1));
  }
  write_graph("dim { size: 1 }", nodes);
  for (const char* command : {"check", "compile -o out", "freeze -o out.pb"}) {
    expect_refusal(fmt::format("firn {} g.pbtxt --read-timeout 0.2", command), 1, "takes over 0.2 s\n  --> g.pbtxt");
  }
  expect_refusal("firn check m.onnx --read-timeout soon", 2, "seconds");
  succeed("firn check m.onnx --read-timeout 0");
}

TEST_F(Limits, AModelThatWouldRunForHoursIsRefused) {
  write_big({8192, 8192}, [](Builder& b, Value x) {
    return b.add(ops::MatMul{}, {x, x});  // 2^39 multiplications
  });
  expect_refusal("firn check big.onnx", 1, "one invocation takes about 5.5e+11 operations");
  expect_refusal("firn compile big.onnx -o out", 1, "node \"y\" (MatMul)");
}

TEST_F(Limits, AnArenaBeyond32BitOffsetsIsRefused) {
  write_big({8192, 8192}, [](Builder& b, Value x) {
    Values powers = {x};  // of 256 MiB each, and all needed after the last is made
    for (int k = 0; k < 8; ++k) powers.push_back(ops::mul(b, powers.back(), ops::transpose(b, powers.back(), {1, 0})));
    Value sum = powers.back();
    for (size_t k = 0; k + 1 < powers.size(); ++k) sum = ops::add(b, sum, powers[k]);
    return sum;
  });
  expect_refusal("firn compile big.onnx -o out", 1, "the model needs an arena of");
}

TEST_F(Limits, AFloodOfErrorsIsCutShort) {
  std::string nodes;
  for (int k = 1; k <= 150; ++k) {
    nodes +=
        fmt::format(R"(node {{ name: "n{0}" op: "Op{0}" input: "{1}" }})", k, k == 1 ? "x" : fmt::format("n{}", k - 1));
  }
  write_graph("dim { size: 1 }", nodes);
  EXPECT_EQ(succeed("firn compile g.pbtxt -o out 2>&1 | grep -c '^error'"), "100\n");
  EXPECT_EQ(succeed("firn compile g.pbtxt -o out -v 2>&1 | grep -c '^error'"), "150\n");
  expect_refusal("firn compile g.pbtxt -o out", 1, "50 more messages");
}

TEST_F(Limits, AnEndlessCsvRowIsRefused) {
  folder_.write("x.csv", std::string(2'000'000, '1'));
  expect_refusal("firn run m.onnx --input x.csv -o out", 1, "the row has 2,000,000 bytes");
}

}  // namespace
}  // namespace firn
