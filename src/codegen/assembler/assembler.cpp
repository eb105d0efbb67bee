#include "codegen/assembler/assembler.h"

#include <algorithm>
#include <utility>

#include "support/diagnostics.h"

namespace firn::codegen {

AsmOperand::AsmOperand(const Reg& reg) : kind(Kind::reg) {
  if (!reg) throw internal_error("a kernel uses a register that it has given back");
  text = reg->name;
  registers = {reg->number};
}

AsmOperand::AsmOperand(Kind kind, std::string text, int64_t value, const Regs& named)
    : kind(kind), text(std::move(text)), value(value) {
  for (const Reg& reg : named) registers.push_back(AsmOperand(reg).registers.front());
}

Assembler::Assembler(std::string name, const Timings& timings, const std::vector<Bank>& banks,
                     std::vector<int> arguments)
    : code_{.name = std::move(name)}, timings_(timings), arguments_(std::move(arguments)) {
  for (const Bank& bank : banks) {
    std::vector<Slot>& slots = banks_.emplace_back();
    for (const RegisterName& reg : bank) slots.push_back({reg});
  }
}

Reg Assembler::give(std::string_view role, Slot* slot, size_t bank) {
  if (slot == nullptr || !slot->holder.expired()) {
    short_of_registers_ = true;
    return std::make_shared<const RegisterName>(banks_[bank].front().reg);
  }
  Reg reg = std::make_shared<const RegisterName>(slot->reg);
  slot->holder = reg;
  slot->used = true;
  if (!role.empty()) roles_ += fmt::format("{}{}: {}", roles_.empty() ? "" : ", ", reg->name, role);
  return reg;
}

Reg Assembler::argument(std::string declaration) {
  const std::string role = declaration.substr(declaration.find_last_of(" *") + 1);
  code_.parameters.push_back(std::move(declaration));
  return take_number(role, arguments_.at(code_.parameters.size() - 1));
}

Reg Assembler::take(std::string_view role, size_t bank) {
  const auto slot = std::ranges::find_if(banks_[bank], [](const Slot& each) { return each.holder.expired(); });
  return give(role, slot != banks_[bank].end() ? &*slot : nullptr, bank);
}

Reg Assembler::take_number(std::string_view role, int number, size_t bank) {
  const auto slot = std::ranges::find(banks_[bank], number, [](const Slot& each) { return each.reg.number; });
  return give(role, slot != banks_[bank].end() ? &*slot : nullptr, bank);
}

Regs Assembler::take_many(std::string_view role, int64_t count, size_t bank) {
  Regs regs;
  std::string names;
  for (int64_t i = 0; i < count; ++i) names += (i > 0 ? " " : "") + regs.emplace_back(take("", bank))->name;
  if (count > 0 && !role.empty()) roles_ += fmt::format("{}{}: {}", roles_.empty() ? "" : ", ", names, role);
  return regs;
}

int64_t Assembler::free_registers(size_t bank) const {
  return std::ranges::count_if(banks_[bank], [](const Slot& slot) { return slot.holder.expired(); });
}

Regs Assembler::used(size_t bank) const {
  Regs regs;
  for (const Slot& slot : banks_[bank]) {
    if (slot.used) regs.push_back(std::make_shared<const RegisterName>(slot.reg));
  }
  std::ranges::sort(regs, {}, &RegisterName::number);
  return regs;
}

void Assembler::write(std::string_view mnemonic, const AsmOperands& operands) {
  if (short_of_registers_) return;
  const Price cost = price(mnemonic, operands);
  code_.cycles += runs_ * cost.cycles;
  code_.bytes += cost.bytes;
  if (!roles_.empty()) comment(std::exchange(roles_, ""));
  std::string& line = code_.lines.emplace_back(mnemonic);
  for (const AsmOperand& operand : operands) {
    line += &operand == operands.data() ? " " : ", ";
    line += operand.kind == AsmOperand::Kind::immediate ? immediate_text(operand.value) : operand.text;
  }
  previous_ = mnemonic;
}

void Assembler::comment(std::string_view text) { code_.lines.push_back(fmt::format("/* {} */", text)); }

void Assembler::place(Label label) {
  placed_.resize(labels_ + 1);
  placed_[label.number] = true;
  code_.lines.push_back(fmt::format("{}:", label.number));
  previous_.clear();
}

void Assembler::branch(std::string_view mnemonic, Label to, double taken, AsmOperands operands) {
  placed_.resize(labels_ + 1);
  operands.emplace_back(AsmOperand::Kind::other, fmt::format("{}{}", to.number, placed_[to.number] ? 'b' : 'f'));
  write(mnemonic, operands);
  code_.cycles += runs_ * taken * timings_.taken_branch;
}

void Assembler::times(double runs, const std::function<void()>& body) {
  const double outer = std::exchange(runs_, runs_ * runs);
  body();
  runs_ = outer;
}

void Assembler::loop(double rounds, std::string_view branch_back, const std::function<void()>& body,
                     AsmOperands operands) {
  const Label top = label();
  place(top);
  times(rounds, [&] {
    body();
    branch(branch_back, top, rounds > 1 ? 1 - 1 / rounds : 0, std::move(operands));
  });
}

void Assembler::unless(std::string_view branch_over, double share, const std::function<void()>& body,
                       AsmOperands operands) {
  const Label end = label();
  branch(branch_over, end, 1 - share, std::move(operands));
  times(share, body);
  place(end);
}

std::optional<Code> Assembler::finish() {
  if (short_of_registers_) return std::nullopt;
  roles_.clear();
  write_exit();
  const auto body = std::ssize(code_.lines);
  write_entry();
  std::rotate(code_.lines.begin(), code_.lines.begin() + body, code_.lines.end());
  code_.cycles += 1 + timings_.taken_branch;  // the call
  return std::move(code_);
}

}  // namespace firn::codegen
