// Runs generated C, in QEMU or on this machine, against the reference evaluator.
#pragma once

#include "bench/emulator.h"
#include "codegen/generate.h"
#include "codegen/random_layers.h"

namespace firn::testing {

/// FIRN_TEST_SEED in the environment chooses other cases.
uint32_t seed_for(std::string_view name);

/// Integers must be equal, and floats close. Gives what the emulator measured.
bench::Measurement expect_evaluators_results(const Graph& graph, const std::vector<bench::Sample>& samples,
                                             const codegen::Options& options, bench::Job job = {});
/// Finishes the graph, and draws its samples.
void expect_evaluators_bytes(RandomLayers& random, const codegen::Options& options, const bench::Job& job = {});

}  // namespace firn::testing
