// The assembler for Thumb-2, with the DSP and floating-point instructions, in unified syntax.
#pragma once

#include "codegen/assembler/assembler.h"
#include "codegen/kernel.h"

namespace firn::codegen {

// Operands.
AsmOperand at(const Reg& base, int64_t offset = 0);                // [base, #offset]
AsmOperand at(const Reg& base, const Reg& index, int shift = 0);   // [base, index, lsl #shift]
AsmOperand then_step(const Reg& base, int64_t step);               // [base], #step
AsmOperand step_first(const Reg& base, int64_t step);              // [base, #step]!
AsmOperand stepping(const Reg& base);                              // base!
AsmOperand shifted(const Reg& reg, std::string_view how, int by);  // reg, asr #by; the register alone for 0
/// {a, b, c}; the lowest register has the lowest address, so they must be in rising order.
AsmOperand list(const Regs& regs);

class Thumb2 : public Assembler {
 public:
  static constexpr size_t kFloats = 1;  // the bank of s0 to s31

  Thumb2(std::string name, const Context& context) : Thumb2(std::move(name), context, {}) {}

  /// Whether most operations take `value` as an immediate.
  static bool is_immediate(int64_t value);
  /// In as few instructions as it takes, and from no literal pool. They leave the flags alone.
  void constant(const Reg& to, int64_t value);
  void add(const Reg& to, const Reg& from, int64_t value);
  /// A single load or store at `pointer`, which then moves on by `step`.
  void access_and_step(std::string_view mnemonic, const Reg& value, const Reg& pointer, int64_t step);
  /// A new word of the stack frame.
  AsmOperand local();
  /// Stores `value` in a new one.
  AsmOperand saved(const Reg& value);

 protected:
  /// With more banks, after the floats.
  Thumb2(std::string name, const Context& context, const std::vector<Bank>& more);

  Price price(std::string_view mnemonic, const AsmOperands& operands) override;
  [[nodiscard]] std::string immediate_text(int64_t value) const override;
  void write_entry() override;
  void write_exit() override;
  /// How many of d8 to d15 the function must save.
  [[nodiscard]] virtual int64_t doubles_to_save() const;

 private:
  [[nodiscard]] Regs core_to_save() const;
  Price price_access(std::string_view mnemonic, const AsmOperands& operands);
  Price price_float(std::string_view mnemonic, const AsmOperands& operands);

  int64_t locals_ = 0;
  int conditional_ = 0;  // instructions left in an IT block
};

}  // namespace firn::codegen
