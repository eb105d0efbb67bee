// Places the tensors of a .tflite file in TFLM's arena ahead of time.
#pragma once

#include "emit/tflm/memory/kernel_memory.h"

namespace firn::tflm {

/// Adds a plan that, with any set of kernels, is no larger than the one TFLM would make. The model is from lower().
void add_offline_plan(tflite::Model& model);

struct PlannedMemory {
  int64_t bytes = 0;    // the head of the arena: tensors and scratch
  int64_t buffers = 0;  // how many there are
};

/// What TFLM's planner makes of the model, following its offline plan if it has one.
PlannedMemory planned_memory(const tflite::Model& model, KernelSet kernels);

}  // namespace firn::tflm
