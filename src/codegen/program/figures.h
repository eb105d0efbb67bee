// What the report says of a program's stack, layers and buffers.
#pragma once

#include <vector>

#include "codegen/generate.h"
#include "codegen/program/invoke.h"

namespace firn::codegen {

int64_t stack_bound(const Actions& actions);
std::vector<LayerReport> report_layers(const Actions& actions, const plan::Plan& plan, const InvokeBody& body);
std::vector<BufferReport> report_buffers(const Actions& actions, const plan::Plan& plan);

}  // namespace firn::codegen
