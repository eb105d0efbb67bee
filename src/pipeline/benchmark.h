// Runs a Build on an emulated board, and checks it against the interpreter.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/emulator.h"
#include "data/samples.h"
#include "pipeline/compile.h"

namespace firn::pipeline {

struct BenchmarkOptions {
  std::optional<std::string> cpu;  // else the build's target
  std::vector<std::string> cflags;

  /// What is emulated for C of this target.
  [[nodiscard]] std::string cpu_for(const codegen::Target& target) const {
    return cpu.value_or(std::string(target.board.toolchain.empty() ? "cortex-m4" : target.name));
  }
};

struct Benchmark {
  std::string cpu;
  bench::Measurement measured;  // its outputs have the model's types
};

/// Seeded noise, for a model that comes without data.
data::Samples noise_samples(const Graph& graph, int64_t count);

/// `build` is of `model`. Throws if the board's outputs are not the interpreter's.
Benchmark benchmark(const Model& model, const Build& build, const data::Samples& samples,
                    const BenchmarkOptions& options, Observer& observer);

}  // namespace firn::pipeline
