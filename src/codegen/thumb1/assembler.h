// The assembler for the 16-bit Thumb of Armv6-M and Armv8-M Baseline, in unified syntax. Operands are Thumb-2's.
#pragma once

#include "codegen/assembler/thumb2.h"

namespace firn::codegen::thumb1 {

class Thumb1 : public Assembler {
 public:
  /// The bank of r8 to r12 and lr, which only mov, add and cmp can name.
  static constexpr size_t kHigh = 1;

  Thumb1(std::string name, const Context& context);

  static bool is_low(const Reg& reg) { return reg->number < 8; }
  /// A new word of the stack frame.
  AsmOperand local();
  /// Of the code so far.
  int64_t bytes() { return code().bytes; }
  /// Whether the last instruction left the sign of `reg`, and whether it is zero, in the flags.
  [[nodiscard]] bool has_tested(const Reg& reg) const { return !previous().empty() && tested_ == reg->number; }

 protected:
  Price price(std::string_view mnemonic, const AsmOperands& operands) override;
  [[nodiscard]] std::string immediate_text(int64_t value) const override { return fmt::format("#{}", value); }
  void write_entry() override;
  void write_exit() override;

 private:
  /// The registers from r4 to r11 that the function changes: the high ones, and the low ones, which carry those too.
  [[nodiscard]] std::pair<Regs, Regs> to_save() const;

  int64_t locals_ = 0;
  int tested_ = -1;
};

}  // namespace firn::codegen::thumb1
