#include "codegen/riscv/assembler.h"

#include <algorithm>

#include "plan/allocator.h"
#include "support/diagnostics.h"

namespace firn::codegen::riscv {
namespace {

constexpr int kReturnAddress = 1;
constexpr int kStack = 2;

/// All but zero, sp, gp and tp. Those that need no saving come first.
std::vector<RegisterName> general_registers() {
  std::vector<RegisterName> bank;
  bank.reserve(28);
  for (int i = 0; i < 8; ++i) bank.push_back({fmt::format("a{}", i), 10 + i});
  for (int i = 0; i < 7; ++i) bank.push_back({fmt::format("t{}", i), (i < 3 ? 5 : 25) + i});
  for (int i = 0; i < 12; ++i) bank.push_back({fmt::format("s{}", i), (i < 2 ? 8 : 16) + i});
  bank.push_back({"ra", kReturnAddress});
  return bank;
}

Reg stack_pointer() { return std::make_shared<const RegisterName>(RegisterName{"sp", kStack}); }

bool is_compressed(std::string_view mnemonic, const AsmOperands& operands) {
  if (mnemonic == "mv" || mnemonic == "li" || mnemonic == "j" || mnemonic == "ret") return true;
  const AsmOperand& last = operands.back();
  const bool popular = std::ranges::all_of(operands, [](const AsmOperand& operand) {
    return std::ranges::all_of(operand.registers, [](int number) { return number >= 8 && number < 16; });
  });
  if (mnemonic == "lw" || mnemonic == "sw") return last.registers[0] == kStack || (popular && last.value < 128);
  if (mnemonic == "beqz" || mnemonic == "bnez") return popular;
  if (operands.size() != 3 || operands[0].text != operands[1].text) return false;
  if (mnemonic == "addi") return operands[0].registers[0] == kStack || (last.value >= -32 && last.value < 32);
  return mnemonic == "add" || mnemonic == "slli" ||
         (popular && (mnemonic == "srai" || mnemonic == "srli" || mnemonic == "sub" || mnemonic == "and"));
}

}  // namespace

AsmOperand address(const Reg& base, int64_t offset) {
  return {AsmOperand::Kind::offset, fmt::format("{}({})", offset, AsmOperand(base).text), offset, {base}};
}

Rv32::Rv32(std::string name, const Context& context)
    : Assembler(std::move(name), context.target->timings, {general_registers()}, {10, 11, 12, 13, 14, 15, 16, 17}) {}

AsmOperand Rv32::local() { return address(stack_pointer(), 4 * locals_++); }

Assembler::Price Rv32::price(std::string_view mnemonic, const AsmOperands& operands) {
  const bool shifts = mnemonic == "slli" || mnemonic == "srli" || mnemonic == "srai";
  for (const AsmOperand& operand : operands) {
    if (operand.value < (shifts ? 0 : -2048) || operand.value >= (shifts ? 32 : 2048)) {
      throw internal_error("a kernel gives {} the operand {}, which does not fit", mnemonic, operand.value);
    }
  }
  const bool accesses = !operands.empty() && operands.back().kind == AsmOperand::Kind::offset;
  return {!accesses                   ? 1
          : mnemonic.starts_with('l') ? timings().load
                                      : timings().store,
          is_compressed(mnemonic, operands) ? 2 : 4};
}

Regs Rv32::to_save() const {
  Regs regs = used();
  std::erase_if(regs, [](const Reg& reg) { return !reg->name.starts_with('s') && reg->number != kReturnAddress; });
  return regs;
}

int64_t Rv32::frame_bytes() const { return plan::round_up(4 * (locals_ + std::ssize(to_save())), 16); }

void Rv32::access_saved(std::string_view mnemonic) {
  int64_t word = locals_;
  for (const Reg& reg : to_save()) (*this)(mnemonic, reg, address(stack_pointer(), 4 * word++));
}

void Rv32::write_entry() {
  code().stack_bytes = frame_bytes();
  if (frame_bytes() > 0) (*this)("addi", stack_pointer(), stack_pointer(), -frame_bytes());
  access_saved("sw");
}

void Rv32::write_exit() {
  access_saved("lw");
  if (frame_bytes() > 0) (*this)("addi", stack_pointer(), stack_pointer(), frame_bytes());
  (*this)("ret");
  code().cycles += timings().taken_branch;
}

}  // namespace firn::codegen::riscv
