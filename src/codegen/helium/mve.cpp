#include "codegen/helium/mve.h"

#include <algorithm>
#include <bit>

#include "support/diagnostics.h"

namespace firn::codegen::helium {
namespace {

constexpr std::string_view kNeedsFloatVectors = "defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)";

/// An instruction keeps its unit for two cycles, but the next may start after one if it needs another.
enum class VectorUnit : uint8_t { none, memory, multiplier, integer };

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
}

VectorUnit unit_of(std::string_view mnemonic) {
  if (!mnemonic.starts_with('v') || starts_with_any(mnemonic, {"vpst", "vctp"})) return VectorUnit::none;
  if (starts_with_any(mnemonic, {"vld", "vst"})) return VectorUnit::memory;
  const bool multiplies = starts_with_any(mnemonic, {"vmul", "vmla", "vqdm", "vqrdm", "vaddv"});
  return multiplies || mnemonic.find(".f32") != std::string_view::npos ? VectorUnit::multiplier : VectorUnit::integer;
}

std::vector<RegisterName> vector_bank() {
  std::vector<RegisterName> bank;
  for (int number = 0; number < 8; ++number) bank.push_back({fmt::format("q{}", number), number});
  return bank;
}

}  // namespace

AsmOperand gathered(const Reg& base, const Reg& offsets, int shift) {
  const std::string scaling = shift > 0 ? fmt::format(", uxtw #{}", shift) : "";
  return {AsmOperand::Kind::indexed, fmt::format("[{}, {}{}]", base->name, offsets->name, scaling), 0, {base}};
}

std::string sized(std::string_view mnemonic, int64_t lane_bytes) {
  return fmt::format("{}{}", mnemonic, 8 * lane_bytes);
}

Mve::Mve(std::string name, const Context& context) : Thumb2("helium_" + std::move(name), context, {vector_bank()}) {
  code().needs = "defined(__ARM_FEATURE_MVE)";
}

AsmOperand Mve::stack_argument(std::string declaration) {
  code().parameters.push_back(std::move(declaration));
  return stack_arguments_.emplace_back(local());
}

void Mve::transfer(std::string_view verb, const Reg& vector, Access access, const AsmOperand& address, bool masked) {
  const bool resizes = access.element_bytes != access.lane_bytes;
  const bool gathers = address.kind == AsmOperand::Kind::indexed;
  if (std::abs(address.value) > access.reach() || address.value % access.element_bytes != 0 ||
      (resizes && !gathers && address.registers[0] > 7)) {
    throw internal_error("a kernel gives {} the address {}, which does not fit", verb, address.text);
  }
  const std::string_view sign = verb != "vldr" ? "" : resizes ? "s" : gathers ? "u" : "";
  if (masked) (*this)("vpst");
  (*this)(fmt::format("{}{}{}.{}{}", verb, "bh w"[access.element_bytes - 1], masked ? "t" : "", sign,
                      8 * access.lane_bytes),
          vector, address);
}

void Mve::load(const Reg& to, Access access, const AsmOperand& address, bool masked) {
  transfer("vldr", to, access, address, masked);
}

void Mve::store(const Reg& from, Access access, const AsmOperand& address, bool masked) {
  transfer("vstr", from, access, address, masked);
}

void Mve::fill(const Reg& to, int64_t lane_bytes, int32_t value) {
  const auto ones = static_cast<uint32_t>((int64_t{1} << 8 * lane_bytes) - 1);
  const auto is_one_byte = [](uint32_t bits) { return bits == 0 || bits >> (std::countr_zero(bits) & ~7) < 256; };
  const uint32_t bits = static_cast<uint32_t>(value) & ones;
  if (is_one_byte(bits)) return (*this)(sized("vmov.i", lane_bytes), to, bits);
  if (is_one_byte(~bits & ones)) return (*this)(sized("vmvn.i", lane_bytes), to, ~bits & ones);
  const Reg scalar = take("");
  constant(scalar, value);
  (*this)(sized("vdup.", lane_bytes), to, scalar);
}

AsmOperand Mve::add_float_lanes(const Reg& vector) {
  AsmOperand sum = float_lane(vector, 0);
  for (const int lane : {1, 2, 3}) (*this)("vadd.f32", sum, sum, float_lane(vector, lane));
  return sum;
}

void Mve::move_to_lanes(const Reg& to, std::span<const Reg> sums) {
  const auto lane = [&](int index) { return keyword(fmt::format("{}[{}]", to->name, index)); };
  for (const int low : {0, 1}) (*this)("vmov", lane(low + 2), lane(low), sums[low], sums[low + 2]);
}

void Mve::repeat(int64_t rounds, const std::function<void()>& body) {
  if (rounds == 1) body();
  if (rounds <= 1) return;
  const Reg lr = take_number("", kLoopRegister);
  constant(lr, rounds);
  repeat(lr, static_cast<double>(rounds), body);
}

void Mve::repeat(const Reg& lr, double rounds, const std::function<void()>& body) {
  const Label top = label();
  place(top);
  times(rounds, body);
  branch("le", top, 1, {lr});  // only the first round pays for it
}

void Mve::for_lanes(const Reg& count, Access access, double rounds, const std::function<void()>& body) {
  const Reg lr = count->number == kLoopRegister ? count : take_number("", kLoopRegister);
  (*this)(sized("dlstp.", access.lane_bytes), lr, count);
  const Label top = label();
  place(top);
  times(rounds, body);
  branch("letp", top, 1, {lr});
}

Assembler::Price Mve::price(std::string_view mnemonic, const AsmOperands& operands) {
  if (starts_with_any(mnemonic, {"le", "dls", "lctp"})) return {};
  if (!mnemonic.starts_with('v')) return Thumb2::price(mnemonic, operands);
  if (mnemonic.find(".f32") != std::string_view::npos) code().needs = kNeedsFloatVectors;
  if (starts_with_any(mnemonic, {"vmladav", "vaddv"}) && operands[0].registers[0] % 2 != 0) {
    throw internal_error("a kernel gives {} the odd register {}", mnemonic, operands[0].text);
  }
  if (starts_with_any(mnemonic, {"vdiv", "vsqrt"})) return {14};
  const VectorUnit unit = unit_of(mnemonic);
  if (unit == VectorUnit::memory && operands.back().kind == AsmOperand::Kind::indexed) {
    return {mnemonic.ends_with("32") ? 4.0 : mnemonic.ends_with("16") ? 8.0 : 16.0};  // a cycle for each lane
  }
  return {unit != VectorUnit::none && unit == unit_of(previous()) ? 2.0 : 1.0};
}

int64_t Mve::doubles_to_save() const {
  const Regs taken = used(kVectors);
  return taken.empty() ? 0 : std::max(0, 2 * (taken.back()->number - 3));
}

void Mve::write_entry() {
  Thumb2::write_entry();
  const Reg spare = std::make_shared<const RegisterName>(RegisterName{"r12", 12});
  const Reg sp = std::make_shared<const RegisterName>(RegisterName{"sp", 13});
  for (int64_t i = 0; i < std::ssize(stack_arguments_); ++i) {
    (*this)("ldr", spare, at(sp, code().stack_bytes + 4 * i));
    (*this)("str", spare, stack_arguments_[i]);
  }
}

}  // namespace firn::codegen::helium
