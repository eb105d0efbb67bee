// What each TFLM kernel takes from the arena on a 32-bit target.
#pragma once

#include "formats/tflite/model.h"

namespace firn::tflm {

/// TFLM aligns each kernel's allocation, and each planned buffer, to this.
inline constexpr int64_t kArenaAlignment = 16;

enum class KernelSet : uint8_t { reference, cmsis_dsp, cmsis_helium };
inline constexpr KernelSet kKernelSets[] = {KernelSet::reference, KernelSet::cmsis_dsp, KernelSet::cmsis_helium};

struct KernelMemory {
  int64_t options = 0;           // the parsed options
  int64_t state = 0;             // allocated in Init
  std::vector<int64_t> tables;   // allocated for good in Prepare
  std::vector<int64_t> scratch;  // in use during Invoke only
};

/// For an operator that lower() has written.
KernelMemory kernel_memory(const tflite::Subgraph& graph, const tflite::Operator& op, KernelSet kernels);

int64_t tensor_bytes(const tflite::TensorInfo& tensor);

}  // namespace firn::tflm
