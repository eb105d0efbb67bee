// What the report says of a program's stack, layers and buffers.
#pragma once

#include <vector>

#include "emit/c/emit_c.h"
#include "emit/c/program/invoke.h"

namespace firn::c {

int64_t stack_bound(const Actions& actions);
std::vector<LayerReport> report_layers(const Actions& actions, const plan::Plan& plan, const InvokeBody& body);
std::vector<BufferReport> report_buffers(const Actions& actions, const plan::Plan& plan);

}  // namespace firn::c
