// Runs a user's kernel on this machine, for `firn run`, calibration and constant folding.
#pragma once

#include "custom/definition.h"
#include "ir/op.h"

namespace firn::custom {

/// The place for a definition's compiled kernels, which stays empty until one runs.
std::shared_ptr<HostLibrary> make_host_library();

/// Compiles with $CC, or cc. The kernel runs in a child process, so that its crash is an error like any other.
void run_on_host(const Definition& definition, const std::vector<AttributeValue>& attributes, Tensors inputs,
                 std::span<Tensor> outputs);

}  // namespace firn::custom
