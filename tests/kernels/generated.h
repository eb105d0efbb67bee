// Runs generated C, on this machine or in QEMU, against the reference evaluator.
#pragma once

#include "codegen/generate.h"
#include "ops/random_operators.h"

namespace firn::testing {

/// FIRN_TEST_SEED in the environment chooses other cases.
uint32_t chosen_seed();

std::vector<Tensor> run_generated(const Graph& graph, const std::vector<Tensor>& sample,
                                  const codegen::Options& options, const std::string& compiler = "arm-none-eabi-gcc");

/// Integers must be equal, and floats close. Gives the kernels that ran, in order.
std::vector<std::string> expect_generated_agrees(const Graph& graph, const std::vector<Tensor>& sample,
                                                 const codegen::Options& options,
                                                 const std::string& compiler = "arm-none-eabi-gcc");
/// Finishes the graph.
std::vector<std::string> expect_generated_agrees(RandomGraph& random, const codegen::Options& options = {},
                                                 const std::string& compiler = "arm-none-eabi-gcc");

}  // namespace firn::testing
