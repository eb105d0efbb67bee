// Arithmetic on four lanes of 32 bits. It tracks each value's range, and leaves out what that makes needless.
#pragma once

#include "codegen/assembler/bytes.h"
#include "codegen/helium/mve.h"

namespace firn::codegen::helium {

using Bounds = std::pair<int64_t, int64_t>;

/// Floats, or the integers (reg + offset) << shift, which lie from `low` to `high`. Functions that take one by value
/// reuse its register if no other copy lives.
struct Vector {
  Reg reg;
  int64_t low = INT32_MIN;
  int64_t high = INT32_MAX;
  int32_t offset = 0;
  int32_t shift = 0;

  static Vector of(Reg reg, DType dtype);
};

/// The scalars and tables that a function's vector instructions take.
class Constants {
 public:
  /// `pointer` is the parameter for words().
  Constants(Mve& a, Reg pointer) : a_(a), pointer_(std::move(pointer)) {}

  Reg integer(int64_t value);
  Reg real(float value);
  /// A pointer, from a further parameter. The first four must have been declared.
  Reg table(const Tensor& entries);
  /// `body` writes a loop. The first scalars that it asks for are loaded before it, into the registers that are free.
  void hold_during(const std::function<void()>& body);

  /// Gives the text of the argument for `pointer`.
  [[nodiscard]] std::function<std::string(Module&)> words() const;
  /// Likewise for the tables, each after a comma.
  [[nodiscard]] std::function<std::string(Module&)> tables() const;

 private:
  Mve& a_;
  Reg pointer_;
  std::vector<int32_t> words_;
  Regs held_;
  size_t first_held_ = 0;  // in `words_`
  size_t held_used_ = 0;
  std::vector<Tensor> tables_;
  AsmOperands table_places_;
};

class LaneMath {
 public:
  LaneMath(Mve& a, Reg constants_pointer) : a(a), constants(a, std::move(constants_pointer)) {}

  /// One instruction, whose result goes to a register that may be that of `x`.
  Reg apply(std::string_view mnemonic, Reg x, AsmOperands rest = {});
  /// Likewise, and may be that of `y`.
  Reg combine(std::string_view mnemonic, Reg x, Reg y);
  /// For an instruction that changes it.
  Reg owned(Reg x);
  Reg broadcast(const Reg& scalar) { return duplicate(a.vector(""), scalar); }

  /// With neither offset nor shift.
  Reg settled(Vector x);
  /// It saturates.
  Vector plus(Vector x, int64_t constant);
  // These wrap.
  Vector plus(Vector x, Vector y, bool subtract);
  Vector times(Vector x, Vector y);
  Vector shifted_left(Vector x, int32_t bits);
  /// Of x >> right.
  Vector clamped(Vector x, Bounds bounds, int32_t right = 0);
  Vector centred(Vector x, const Type& type) { return plus(std::move(x), -int64_t{type.quant.zero_point()}); }
  /// As ops::rescale().
  Vector rescaled(Vector x, ops::Multiplier m);
  /// Rescaled, with the type's zero point, and clamped.
  Vector stored(Vector x, ops::Multiplier m, const Type& type, Bounds bounds);
  /// table[x + 128]
  Vector looked_up(Vector x, const Tensor& table);

  Mve& a;
  Constants constants;

 private:
  Reg duplicate(Reg to, const Reg& scalar);
  [[nodiscard]] static bool only_shifts(const Vector& x, ops::Multiplier m);
  /// All of a rescaling but the last shift, which must round ties upward. With `rectified`, a negative result may be
  /// any that is not positive.
  Vector multiplied(Vector x, ops::Multiplier m, bool rectified);
  Vector rounded(Vector x, int32_t right);
};

}  // namespace firn::codegen::helium
