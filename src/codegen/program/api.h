// The public face of the generated code: its header, and the small functions around the invocation.
#pragma once

#include <string>

#include "codegen/generate.h"
#include "codegen/program/actions.h"
#include "plan/plan.h"

namespace firn::codegen {

std::string write_header(const Graph& graph, const Options& options, const Program& figures);

/// Of NAME_invoke or NAME_invoke_rows.
std::string invoke_prototype(const Options& options);

/// NAME_init, and the functions that point to the inputs and outputs.
std::string write_accessors(const Graph& graph, const Actions& actions, const plan::Plan& plan, const Options& options,
                            Module& module);

}  // namespace firn::codegen
