#include "codegen/assembler/thumb2.h"

#include <algorithm>
#include <bit>

#include "support/diagnostics.h"

namespace firn::codegen {
namespace {

using OperandKind = AsmOperand::Kind;

constexpr int kStackPointer = 13;
constexpr int kLinkRegister = 14;

Reg fixed_register(std::string name, int number) {
  return std::make_shared<const RegisterName>(RegisterName{std::move(name), number});
}

std::vector<std::vector<RegisterName>> thumb2_banks(bool keeps_r9, const std::vector<std::vector<RegisterName>>& more) {
  std::vector<std::vector<RegisterName>> banks(2);
  for (int number = 0; number <= 12; ++number) {
    if (number != 9 || !keeps_r9) banks[0].push_back({fmt::format("r{}", number), number});
  }
  banks[0].push_back({"lr", kLinkRegister});
  for (int number = 0; number < 32; ++number) banks[1].push_back({fmt::format("s{}", number), number});
  banks.insert(banks.end(), more.begin(), more.end());
  return banks;
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool all_low(const AsmOperands& operands) {
  return std::ranges::all_of(operands, [](const AsmOperand& operand) {
    return std::ranges::all_of(operand.registers, [](int number) { return number < 8; });
  });
}

bool is_single_access(std::string_view mnemonic) {
  return is_among(mnemonic, {"ldr", "ldrb", "ldrsb", "ldrh", "ldrsh", "str", "strb", "strh"});
}

void expect_fit(bool fits, std::string_view mnemonic, int64_t value) {
  if (!fits) throw internal_error("a kernel gives {} the operand {}, which does not fit", mnemonic, value);
}

void check_immediate(std::string_view mnemonic, int64_t value) {
  if (is_among(mnemonic, {"movw", "movt"})) return expect_fit(value >= 0 && value <= 0xFFFF, mnemonic, value);
  if (is_among(mnemonic, {"addw", "subw"})) return expect_fit(value >= 0 && value <= 0xFFF, mnemonic, value);
  if (is_among(mnemonic.substr(0, 3), {"lsl", "lsr", "asr", "ror", "ssa", "usa", "bfi", "bfc", "sbf", "ubf"})) {
    return expect_fit(value >= 0 && value <= 32, mnemonic, value);
  }
  // The assembler turns these into their opposites.
  const bool negates = is_among(mnemonic.substr(0, 3), {"add", "sub", "cmp"}) && Thumb2::is_immediate(-value);
  const bool inverts = is_among(mnemonic.substr(0, 3), {"mov", "and", "bic", "orr"}) && Thumb2::is_immediate(~value);
  expect_fit(Thumb2::is_immediate(value) || negates || inverts, mnemonic, value);
}

/// Whether an operation on registers has an encoding of 16 bits.
bool is_narrow_operation(std::string_view mnemonic, const AsmOperands& operands, bool conditional) {
  if (operands.empty()) return true;
  const AsmOperand& last = operands.back();
  const bool two_registers = last.kind == OperandKind::reg && operands.size() <= 3 &&
                             operands.front().text == operands[operands.size() == 3 ? 1 : 0].text;
  if (is_among(mnemonic, {"mov", "cmp"}) && last.kind == OperandKind::reg) return true;
  if (mnemonic == "add" && two_registers) return true;
  if (!all_low(operands) || last.kind == OperandKind::other) return false;
  if (is_among(mnemonic, {"sxtb", "sxth", "uxtb", "uxth", "tst"})) return last.kind == OperandKind::reg;
  // Short forms set the flags, but not in an IT block.
  if (mnemonic != "cmp" && (mnemonic.size() == 4 && mnemonic.back() == 's') == conditional) return false;
  const std::string_view operation = mnemonic.substr(0, 3);
  if (last.kind == OperandKind::reg) {
    return is_among(operation, {"add", "sub"}) ||
           (two_registers && is_among(operation, {"and", "orr", "eor", "bic", "lsl", "lsr", "asr", "mul", "mov"}));
  }
  if (is_among(operation, {"lsl", "lsr", "asr"})) return true;
  const bool in_place = operands.size() == 2 || operands[0].text == operands[1].text;
  return is_among(operation, {"add", "sub", "mov", "cmp"}) && last.value >= 0 && last.value < (in_place ? 256 : 8);
}

}  // namespace

AsmOperand at(const Reg& base, int64_t offset) {
  const std::string name = AsmOperand(base).text;
  return {OperandKind::offset, offset == 0 ? "[" + name + "]" : fmt::format("[{}, #{}]", name, offset), offset, {base}};
}

AsmOperand at(const Reg& base, const Reg& index, int shift) {
  const std::string text = fmt::format("[{}, {}]", AsmOperand(base).text, shifted(index, "lsl", shift).text);
  return {OperandKind::indexed, text, shift, {base, index}};
}

AsmOperand then_step(const Reg& base, int64_t step) {
  if (step == 0) return at(base);
  return {OperandKind::post_indexed, fmt::format("[{}], #{}", AsmOperand(base).text, step), step, {base}};
}

AsmOperand step_first(const Reg& base, int64_t step) {
  return {OperandKind::pre_indexed, fmt::format("[{}, #{}]!", AsmOperand(base).text, step), step, {base}};
}

AsmOperand stepping(const Reg& base) { return {OperandKind::other, AsmOperand(base).text + "!", 0, {base}}; }

AsmOperand shifted(const Reg& reg, std::string_view how, int by) {
  expect_fit(by >= 0 && by < 32, how, by);
  return by == 0 ? AsmOperand(reg)
                 : AsmOperand(OperandKind::other, fmt::format("{}, {} #{}", reg->name, how, by), by, {reg});
}

AsmOperand list(const Regs& regs) {
  AsmOperand operand(OperandKind::list, "{", 0, regs);
  for (const Reg& reg : regs) operand.text += (&reg == regs.data() ? "" : ", ") + reg->name;
  operand.text += "}";
  return operand;
}

Thumb2::Thumb2(std::string name, const Context& context, const std::vector<Bank>& more)
    : Assembler(std::move(name), context.target->timings, thumb2_banks(context.reserve_r9, more), {0, 1, 2, 3}) {}

bool Thumb2::is_immediate(int64_t value) {
  const auto bits = static_cast<uint32_t>(value);
  if (bits == 0 || std::countl_zero(bits) + std::countr_zero(bits) >= 24) return true;
  return bits == (bits & 0xFF) * 0x01010101U || bits == (bits & 0xFF) * 0x00010001U ||
         bits == (bits & 0xFF00) * 0x00010001U;
}

void Thumb2::constant(const Reg& to, int64_t value) {
  if (is_immediate(value) || is_immediate(~value)) return (*this)("mov", to, static_cast<int32_t>(value));
  (*this)("movw", to, value & 0xFFFF);
  if ((value >> 16 & 0xFFFF) != 0) (*this)("movt", to, value >> 16 & 0xFFFF);
}

void Thumb2::add(const Reg& to, const Reg& from, int64_t value) {
  const std::string mnemonic = value < 0 ? "sub" : "add";
  const int64_t size = std::abs(value);
  if (size == 0) {
    if (to != from) (*this)("mov", to, from);
  } else if (is_immediate(size) || size <= 0xFFF) {
    (*this)(is_immediate(size) ? mnemonic : mnemonic + "w", to, from, size);
  } else {
    const int64_t top = size & (int64_t{0xFF} << (std::bit_width(static_cast<uint64_t>(size)) - 8));
    (*this)(mnemonic, to, from, top);
    add(to, to, value < 0 ? top - size : size - top);
  }
}

void Thumb2::access_and_step(std::string_view mnemonic, const Reg& value, const Reg& pointer, int64_t step) {
  const bool near = std::abs(step) <= 255;
  (*this)(mnemonic, value, then_step(pointer, near ? step : 0));
  if (!near) add(pointer, pointer, step);
}

AsmOperand Thumb2::local() { return at(fixed_register("sp", kStackPointer), 4 * locals_++); }

AsmOperand Thumb2::saved(const Reg& value) {
  AsmOperand place = local();
  (*this)("str", value, place);
  return place;
}

Assembler::Price Thumb2::price_access(std::string_view mnemonic, const AsmOperands& operands) {
  const AsmOperand& address = operands.back();
  const int64_t offset = address.value;
  expect_fit(offset >= -255 && offset <= (address.kind == OperandKind::offset    ? 4095
                                          : address.kind == OperandKind::indexed ? 3
                                                                                 : 255),
             mnemonic, offset);
  const int64_t size = mnemonic.back() == 'b' ? 1 : mnemonic.back() == 'h' ? 2 : 4;
  const bool on_stack = address.registers[0] == kStackPointer && size == 4 && operands[0].registers[0] < 8;
  const bool short_offset = address.kind == OperandKind::offset && !mnemonic.starts_with("ldrs") && offset >= 0 &&
                            offset % size == 0 && offset < 32 * size;
  const bool narrow =
      on_stack || (all_low(operands) && (short_offset || (address.kind == OperandKind::indexed && offset == 0)));
  const bool follows_load = is_single_access(previous()) && previous().starts_with("ldr");
  const double load = follows_load ? timings().next_load : timings().load;
  return {mnemonic.starts_with("ldr") ? load : timings().store, narrow ? 2 : 4};
}

Assembler::Price Thumb2::price_float(std::string_view mnemonic, const AsmOperands& operands) {
  code().needs = "defined(__ARM_FP)";
  if (mnemonic == "vldr" || mnemonic == "vstr") {
    const int64_t offset = operands.back().value;
    expect_fit(std::abs(offset) <= 1020 && offset % 4 == 0, mnemonic, offset);
    return {timings().float_access};
  }
  if (operands.back().kind == OperandKind::list) {
    const std::vector<int>& numbers = operands.back().registers;
    expect_fit(numbers.back() - numbers.front() + 1 == std::ssize(numbers), mnemonic, numbers.back());
    return {timings().multiple + static_cast<double>(numbers.size())};
  }
  if (is_among(mnemonic, {"vfma.f32", "vfms.f32", "vmla.f32", "vmls.f32"})) return {timings().float_multiply_add};
  return {mnemonic == "vmov" && operands.size() == 4 ? 2.0 : 1.0};
}

Assembler::Price Thumb2::price(std::string_view mnemonic, const AsmOperands& operands) {
  const bool conditional = conditional_ > 0;
  if (conditional) {
    --conditional_;
    mnemonic.remove_suffix(mnemonic.ends_with(".f32") ? 0 : 2);
  }
  if (mnemonic.starts_with("it")) {
    conditional_ = static_cast<int>(mnemonic.find(' ')) - 1;
    return {1, 2};
  }
  if (mnemonic.front() == 'v') return price_float(mnemonic, operands);
  if (is_single_access(mnemonic)) return price_access(mnemonic, operands);
  if (mnemonic == "ldrd" || mnemonic == "strd") {
    expect_fit(std::abs(operands.back().value) <= 1020 && operands.back().value % 4 == 0, mnemonic,
               operands.back().value);
    return {timings().multiple + 2};
  }
  if (!operands.empty() && operands.back().kind == OperandKind::list) {
    const std::vector<int>& numbers = operands.back().registers;
    expect_fit(std::ranges::is_sorted(numbers), mnemonic, numbers.front());
    const bool narrow = operands.size() == 1
                            ? std::ranges::none_of(numbers, [](int number) { return number >= 8 && number <= 12; })
                            : all_low(operands) && operands[0].kind != OperandKind::reg;
    return {timings().multiple + static_cast<double>(numbers.size()), narrow ? 2 : 4};
  }
  const bool branches = mnemonic.starts_with("cb") || (mnemonic.front() == 'b' && operands.size() == 1);
  if (branches) return {1, 2};
  for (const AsmOperand& operand : operands) {
    if (operand.kind == OperandKind::immediate) check_immediate(mnemonic, operand.value);
  }
  if (mnemonic == "sdiv" || mnemonic == "udiv") return {timings().divide};
  return {1, operands[0].text == "sp" || is_narrow_operation(mnemonic, operands, conditional) ? 2 : 4};
}

std::string Thumb2::immediate_text(int64_t value) const {
  return value > 0xFFFF ? fmt::format("#{:#x}", value) : fmt::format("#{}", value);
}

int64_t Thumb2::doubles_to_save() const {
  const Regs floats = used(kFloats);
  return floats.empty() ? 0 : std::max(0, floats.back()->number / 2 - 7);
}

Regs Thumb2::core_to_save() const {
  Regs regs = used();
  std::erase_if(regs, [](const Reg& reg) { return reg->number < 4 || reg->number > 11; });
  regs.push_back(fixed_register("lr", kLinkRegister));
  return regs;
}

void Thumb2::write_entry() {
  const Regs core = core_to_save();
  (*this)("push", list(core));
  if (const int64_t doubles = doubles_to_save(); doubles > 0) {
    code().lines.push_back(fmt::format("vpush {{s16-s{}}}", 15 + 2 * doubles));
    code().cycles += 2 * (timings().multiple + 2 * static_cast<double>(doubles));  // with the vpop
    code().bytes += 8;
  }
  if (locals_ > 0) (*this)("sub", fixed_register("sp", kStackPointer), 4 * locals_);
  code().stack_bytes = 4 * (std::ssize(core) + locals_) + 8 * doubles_to_save();
}

void Thumb2::write_exit() {
  if (locals_ > 0) (*this)("add", fixed_register("sp", kStackPointer), 4 * locals_);
  if (doubles_to_save() > 0) code().lines.push_back(fmt::format("vpop {{s16-s{}}}", 15 + 2 * doubles_to_save()));
  Regs core = core_to_save();
  core.back() = fixed_register("pc", 15);
  (*this)("pop", list(core));
  code().cycles += timings().taken_branch;
}

}  // namespace firn::codegen
