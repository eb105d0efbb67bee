// Signed weights of 4, 8 or 16 bits: how they lie in flash, and how a kernel loads them.
#pragma once

#include <span>

#include "codegen/assembler/bytes.h"
#include "codegen/scalar/machine.h"

namespace firn::codegen::scalar {

/// Reads a run of weights, which starts and ends at a whole word.
class WeightRun {
 public:
  WeightRun(Machine& machine, const Core& core, Cursor& cursor, int64_t bits)
      : m_(machine), cursor_(cursor), bits_(bits), direct_(core.loads_weights && bits >= 8) {}

  /// Adds the run in which next() gives these values.
  static void pack(Bytes& bytes, std::span<const int64_t> values, const Core& core, int64_t bits);

  Reg next();
  /// Moves the cursor past the run.
  void finish();

 private:
  Machine& m_;
  Cursor& cursor_;
  int64_t bits_;
  bool direct_;
  Reg word_;
  int64_t taken_ = 0;
};

}  // namespace firn::codegen::scalar
