// A call of a user's kernel as bytes, so that another process can make it.
#pragma once

#include <string>
#include <string_view>

#include "custom/definition.h"
#include "ir/op.h"

namespace firn::custom {

/// The firn_op_entry of a library that was compiled for this machine.
inline constexpr const char* kHostEntry = "firn_op_run";

/// `kernel` is the index in the definition of the kernel called `function`. Of `outputs`, only the types count.
std::string kernel_call(const Path& library, int kernel, std::string_view function,
                        const std::vector<AttributeValue>& attributes, Tensors inputs, Tensors outputs);

/// Makes such a call, and returns the bytes of all outputs.
std::string serve_kernel_call(std::string_view call);

}  // namespace firn::custom
