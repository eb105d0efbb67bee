#pragma once

#include <string>
#include <vector>

#include "codegen/program/actions.h"
#include "plan/plan.h"

namespace firn::codegen {

struct InvokeBody {
  std::string text;                     // statements on `uint8_t *memory`
  std::vector<int64_t> constant_bytes;  // that each action added to the module
};

/// Writes the calls of one invocation. `hook`, unless empty, is called with an action's index before it.
InvokeBody write_invoke_body(const Actions& actions, const plan::Plan& plan, const std::string& hook, Module& module);

}  // namespace firn::codegen
