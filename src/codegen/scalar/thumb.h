// The names that both Thumb instruction sets give to a Machine's operations.
#pragma once

#include "codegen/scalar/machine.h"

namespace firn::codegen::scalar {

inline std::string thumb_shift(Shift kind) {
  return kind == Shift::left ? "lsl" : kind == Shift::right ? "asr" : "lsr";
}

inline std::string thumb_access(std::string_view verb, Width width) {
  if (width.bytes == 4) return std::string(verb);
  return fmt::format("{}{}{}", verb, verb == "ldr" && width.is_signed ? "s" : "", width.bytes == 1 ? 'b' : 'h');
}

/// Against zero, the branches that heed only the sign, which an addition leaves too.
inline std::string_view thumb_branch(Test test, bool against_zero) {
  if (test == Test::equal || test == Test::unequal) return test == Test::equal ? "beq" : "bne";
  return test == Test::less ? (against_zero ? "bmi" : "blt") : (against_zero ? "bpl" : "bge");
}

}  // namespace firn::codegen::scalar
