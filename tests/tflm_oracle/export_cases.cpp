// export_operator_cases FOLDER REPEATS SEED writes each random operator case as a .tflite file, with its inputs and
// the evaluator's outputs, for record.py to run on real TFLM.
#include <cstdio>

#include "emit/tflm/emit_tflm.h"
#include "ir/interpreter.h"
#include "ops/random_operators.h"

namespace {

std::string joined_bytes(const std::vector<firn::Tensor>& tensors) {
  std::string bytes;
  for (const firn::Tensor& tensor : tensors) bytes += tensor.bytes();
  return bytes;
}

void export_case(const firn::testing::OperatorInstance& instance, const firn::Path& folder) {
  firn::Diagnostics diagnostics;
  try {
    const std::string model = firn::tflite::write_model(firn::tflm::lower(instance.graph, diagnostics));
    firn::write_files({{folder / "model.tflite", model},
                       {folder / "inputs.bin", joined_bytes(instance.inputs)},
                       {folder / "outputs.bin", joined_bytes(firn::evaluate(instance.graph, instance.inputs))}});
  } catch (const firn::AlreadyReported&) {
    std::fprintf(stderr, "%s is left out: %s\n", instance.name.c_str(), diagnostics.all().front().what());
  }
}

}  // namespace

int main(int count, char** words) try {
  if (count != 4) throw std::invalid_argument("usage: export_operator_cases FOLDER REPEATS SEED");
  for (const auto& instance : firn::testing::tflm_instances(std::stoi(words[2]), std::stoul(words[3]))) {
    export_case(instance, firn::Path(words[1]) / instance.name);
  }
  return 0;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
