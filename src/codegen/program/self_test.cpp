// The known inputs come from a generator, and integer outputs are compared by a hash, so neither costs flash.
#include "codegen/program/self_test.h"

#include <algorithm>
#include <cmath>

#include "ir/interpreter.h"

namespace firn::codegen {
namespace {

// The host's twins of codegen/program/self_test.c.h.

uint32_t next_test_word(uint32_t word) { return word * 1664525U + 1013904223U; }

/// Integers without a scale are all `plain`.
Tensor test_input(const Type& type, uint32_t seed, int plain) {
  if (!type.is_float() && !type.is_quantized()) return Tensor::filled(type, plain);
  std::vector<int64_t> values(type.count());
  for (int64_t& value : values) value = (seed = next_test_word(seed)) >> 24;
  if (type.is_float()) {
    std::vector<float> reals;
    for (const int64_t value : values) reals.push_back(static_cast<float>(value + 1) / 256);
    return Tensor::from_floats(type.shape, reals);
  }
  return Tensor::from_ints(type, values);
}

struct KnownAnswer {
  int plain = 0;
  std::vector<Tensor> outputs;
};

KnownAnswer answer_with(const Graph& graph, int plain) {
  std::vector<Tensor> inputs;
  for (const Port& input : graph.inputs()) inputs.push_back(test_input(input.value.type(), inputs.size(), plain));
  return {plain, evaluate(graph, inputs)};
}

/// Plain integers are often indices, for which only zero is sure to be valid; but they may be divisors.
KnownAnswer known_answer(const Graph& graph) {
  KnownAnswer answer;
  if (Diagnostics().attempt([&] { answer = answer_with(graph, 0); })) return answer;
  try {
    return answer_with(graph, 1);
  } catch (Diagnostic& problem) {
    throw problem.note("this is on the inputs that --self-test makes up; the model compiles without that option");
  }
}

uint32_t test_hash(const Tensor& tensor) {
  uint32_t hash = 0;
  for (const int64_t value : tensor.to_ints()) hash = next_test_word(hash + static_cast<uint32_t>(value));
  return hash;
}

/// Goes on from the generator's state in `word`.
std::string fill_statement(const Type& type, const std::string& pointer, int64_t count, int plain) {
  const std::string value = type.is_float()       ? "(float)(firn_test_byte(&word) + 1) / 256"
                            : type.is_quantized() ? fmt::format("({})firn_test_byte(&word)", c_type(type.dtype))
                                                  : std::to_string(plain);
  return fmt::format("  for (i = 0; i < {}; ++i) {}[i] = {};\n", count, pointer, value);
}

/// Its context is the generator's state.
std::string test_row_reader(const Type& type, int plain) {
  return fmt::format(
      "\nstatic void firn_test_row(void *context, int row, {} *destination) {{\n  uint32_t word = *(uint32_t "
      "*)context;\n"
      "  int32_t i;\n{}  *(uint32_t *)context = word;\n  (void)row;\n}}\n",
      c_type(type.dtype), fill_statement(type, "destination", type.count() / type.shape[1], plain));
}

std::string compare_statement(const Tensor& expected, const std::string& pointer, Module& module) {
  if (!expected.type().is_float()) {
    return fmt::format(
        "  word = 0;\n  for (i = 0; i < {}; ++i) word = firn_test_next(word + (uint32_t){}[i]);\n  wrong |= word != "
        "{}u;\n",
        expected.count(), pointer, test_hash(expected));
  }
  float largest = 0;
  for (const float value : expected.data<float>())
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return fmt::format("  for (i = 0; i < {}; ++i) wrong |= !firn_test_near({}[i], {}[i], {});\n", expected.count(),
                     pointer, module.array(expected), Text(1e-3F * largest + 1e-6F).text);
}

}  // namespace

std::string write_self_test(const Graph& graph, const Options& options, Module& module) {
  const std::string& name = options.name;
  module.include("program/self_test.c.h");
  const KnownAnswer answer = known_answer(graph);
  std::string text = options.input_rows ? test_row_reader(graph.inputs()[0].value.type(), answer.plain) : "";
  text += fmt::format(
      "\nint {0}_self_test(void *arena) {{\n  uint32_t word = 0;\n  int32_t i;\n  int wrong;\n  {0}_init(arena);\n",
      name);
  for (size_t k = options.input_rows ? 1 : 0; k < graph.inputs().size(); ++k) {
    const Type& type = graph.inputs()[k].value.type();
    text += fmt::format("  word = {};\n{}", k,
                        fill_statement(type, fmt::format("{}_input{}(arena)", name, k), type.count(), answer.plain));
  }
  text += options.input_rows
              ? fmt::format("  word = 0;\n  wrong = {}_invoke_rows(arena, firn_test_row, &word) != 0;\n", name)
              : fmt::format("  wrong = {}_invoke(arena) != 0;\n", name);
  for (size_t k = 0; k < answer.outputs.size(); ++k) {
    text += compare_statement(answer.outputs[k], fmt::format("{}_output{}(arena)", name, k), module);
  }
  return text + fmt::format("  (void)word;\n  {}_init(arena);\n  return wrong;\n}}\n", name);
}

}  // namespace firn::codegen
