#include "codegen/on_host.h"

#include "support/process.h"
#include "support/text.h"

namespace firn::testing {
namespace {

std::string host_main(const Graph& graph, size_t samples) {
  std::string transfers;
  for (size_t k = 0; k < graph.inputs().size(); ++k) {
    transfers += fmt::format("if (fread(model_input{0}(arena), MODEL_INPUT{0}_BYTES, 1, in) != 1) return 2;\n", k);
  }
  transfers += "if (model_invoke(arena) != 0) return 3;\n";
  for (size_t k = 0; k < graph.outputs().size(); ++k) {
    transfers += fmt::format("fwrite(model_output{0}(arena), MODEL_OUTPUT{0}_BYTES, 1, out);\n", k);
  }
  return fmt::format(R"(#include <stdio.h>
#include <string.h>
#include "model.h"
static unsigned char arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
int main(void) {{
  FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
  memset(arena, 0xA5, sizeof arena);
  model_init(arena);
  for (int sample = 0; sample < {}; ++sample) {{ {} }}
  return fclose(in) || fclose(out);
}}
)",
                     samples, transfers);
}

void run_or_throw(const std::string& command, const Path& folder) {
  const ProcessResult result = run_process(split(command, ' '), folder);
  if (!result.ok()) throw error("test", "{}: status {}\n{}", command, result.status, result.output);
}

}  // namespace

std::vector<std::vector<Tensor>> run_on_host(const codegen::Program& program, const Graph& graph,
                                             const std::vector<std::vector<Tensor>>& samples) {
  const TemporaryFolder folder;
  std::string input;
  for (const std::vector<Tensor>& sample : samples) {
    for (const Tensor& tensor : sample) input += tensor.bytes();
  }
  folder.write("in.bin", input);
  folder.write("model.h", program.header);
  folder.write("model.c", program.source);
  folder.write("main.c", host_main(graph, samples.size()));
  run_or_throw(
      "cc -std=c99 -Wall -Wextra -Werror -pedantic -fsanitize=address,undefined -fno-sanitize-recover=all "
      "model.c main.c -lm -o model",
      folder.path());
  run_or_throw("./model", folder.path());

  const std::string bytes = read_file(folder.path() / "out.bin");
  std::vector<std::vector<Tensor>> outputs(samples.size());
  size_t at = 0;
  for (std::vector<Tensor>& sample : outputs) {
    for (const Port& port : graph.outputs()) {
      sample.push_back(Tensor::from_bytes(port.value.type(), bytes.substr(at, port.value.type().bytes())));
      at += port.value.type().bytes();
    }
  }
  return outputs;
}

}  // namespace firn::testing
