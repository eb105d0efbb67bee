// The assembler for RV32IM. Sizes are those with the compressed instructions, which the real assembler picks.
#pragma once

#include "codegen/assembler/assembler.h"
#include "codegen/kernel.h"

namespace firn::codegen::riscv {

/// offset(base)
AsmOperand address(const Reg& base, int64_t offset);

class Rv32 : public Assembler {
 public:
  Rv32(std::string name, const Context& context);

  /// A new word of the stack frame.
  AsmOperand local();

 protected:
  Price price(std::string_view mnemonic, const AsmOperands& operands) override;
  [[nodiscard]] std::string immediate_text(int64_t value) const override { return std::to_string(value); }
  void write_entry() override;
  void write_exit() override;

 private:
  [[nodiscard]] Regs to_save() const;
  [[nodiscard]] int64_t frame_bytes() const;
  void access_saved(std::string_view mnemonic);

  int64_t locals_ = 0;
};

}  // namespace firn::codegen::riscv
