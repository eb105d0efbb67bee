#include "codegen/thumb1/assembler.h"

#include <algorithm>

#include "support/diagnostics.h"

namespace firn::codegen::thumb1 {
namespace {

constexpr int kSp = 13;
constexpr int kLr = 14;
constexpr int kPc = 15;

RegisterName name_of(int number) {
  return {number == kSp ? "sp" : number == kLr ? "lr" : number == kPc ? "pc" : fmt::format("r{}", number), number};
}

Reg numbered(int number) { return std::make_shared<const RegisterName>(name_of(number)); }

std::vector<std::vector<RegisterName>> low_and_high(bool keeps_r9) {
  std::vector<std::vector<RegisterName>> banks(2);
  // r12 and lr come first among the high ones, since they cost nothing to save.
  for (const int number : {0, 1, 2, 3, 4, 5, 6, 7, 12, kLr, 8, 9, 10, 11}) {
    if (number != 9 || !keeps_r9) banks[number < 8 ? 0 : Thumb1::kHigh].push_back(name_of(number));
  }
  return banks;
}

bool access_fits(std::string_view mnemonic, const AsmOperand& address) {
  if (address.kind == AsmOperand::Kind::indexed) return address.value == 0;
  const int64_t size = mnemonic.ends_with('b') ? 1 : mnemonic.ends_with('h') ? 2 : 4;
  const int64_t reach = address.registers[0] == kSp ? 1024 : 32 * size;
  return address.kind == AsmOperand::Kind::offset && !mnemonic.starts_with("ldrs") && address.value >= 0 &&
         address.value < reach && address.value % size == 0;
}

bool immediate_fits(std::string_view mnemonic, const AsmOperands& operands) {
  const int64_t value = operands.back().value;
  if (operands[0].text == "sp") return value <= 508;
  const bool shifts = mnemonic == "lsls" || mnemonic == "lsrs" || mnemonic == "asrs";
  return value >= 0 && value < (shifts ? 32 : operands.size() == 2 ? 256 : 8);
}

bool names_only_low(const AsmOperands& operands) {
  return std::ranges::all_of(operands, [](const AsmOperand& operand) {
    return std::ranges::all_of(operand.registers, [](int number) { return number < 8 || number == kSp; });
  });
}

}  // namespace

Thumb1::Thumb1(std::string name, const Context& context)
    : Assembler(std::move(name), context.target->timings, low_and_high(context.reserve_r9), {0, 1, 2, 3}) {}

AsmOperand Thumb1::local() { return at(numbered(kSp), 4 * locals_++); }

Assembler::Price Thumb1::price(std::string_view mnemonic, const AsmOperands& operands) {
  const AsmOperand& last = operands.back();
  const bool is_access = mnemonic.starts_with("ldr") || mnemonic.starts_with("str");
  const bool takes_any = mnemonic == "push" || mnemonic == "pop" ||
                         (last.kind == AsmOperand::Kind::reg && operands.size() == 2 &&
                          (mnemonic == "mov" || mnemonic == "add" || mnemonic == "cmp"));
  if ((!takes_any && !names_only_low(operands)) || (is_access && !access_fits(mnemonic, last)) ||
      (last.kind == AsmOperand::Kind::immediate && !immediate_fits(mnemonic, operands)) ||
      (last.kind == AsmOperand::Kind::list && !std::ranges::is_sorted(last.registers))) {
    throw internal_error("a kernel gives {} operands that do not fit: {}, {}", mnemonic, operands[0].text, last.text);
  }
  tested_ = mnemonic.size() == 4 && mnemonic.ends_with('s') ? operands[0].registers[0] : -1;
  if (last.kind == AsmOperand::Kind::list) return {timings().multiple + static_cast<double>(last.registers.size()), 2};
  return {!is_access ? 1 : mnemonic.starts_with("ldr") ? timings().load : timings().store, 2};
}

std::pair<Regs, Regs> Thumb1::to_save() const {
  Regs high = used(kHigh);
  std::erase_if(high, [](const Reg& reg) { return reg->number > 11; });
  Regs low;
  for (int number = 4; number <= std::max<int64_t>(used().back()->number, 3 + std::ssize(high)); ++number) {
    low.push_back(numbered(number));
  }
  return {high, low};
}

void Thumb1::write_entry() {
  auto [high, low] = to_save();
  const Regs carriers(low.begin(), low.begin() + std::ssize(high));
  low.push_back(numbered(kLr));
  code().lines.emplace_back(".syntax unified");
  (*this)("push", list(low));
  for (size_t i = 0; i < high.size(); ++i) (*this)("mov", carriers[i], high[i]);
  if (!high.empty()) (*this)("push", list(carriers));
  if (locals_ > 0) (*this)("sub", numbered(kSp), 4 * locals_);
  code().stack_bytes = 4 * (std::ssize(low) + std::ssize(high) + locals_);
}

void Thumb1::write_exit() {
  auto [high, low] = to_save();
  const Regs carriers(low.begin(), low.begin() + std::ssize(high));
  low.push_back(numbered(kPc));
  if (locals_ > 0) (*this)("add", numbered(kSp), 4 * locals_);
  if (!high.empty()) (*this)("pop", list(carriers));
  for (size_t i = 0; i < high.size(); ++i) (*this)("mov", high[i], carriers[i]);
  (*this)("pop", list(low));
  code().cycles += 1 + timings().taken_branch;
}

}  // namespace firn::codegen::thumb1
