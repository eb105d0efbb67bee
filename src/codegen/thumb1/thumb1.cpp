#include "codegen/thumb1/thumb1.h"

#include <map>

#include "codegen/mps_boards.h"
#include "codegen/scalar/scalar.h"
#include "codegen/scalar/thumb.h"
#include "codegen/thumb1/assembler.h"
#include "support/diagnostics.h"

namespace firn::codegen::thumb1 {
namespace {

using scalar::Cursor;
using scalar::Shift;
using scalar::Test;
using scalar::Width;

/// Sums live in the high registers, and all else happens in the eight low ones.
class Thumb1Machine : public scalar::Machine {
 public:
  Thumb1Machine(std::string name, const Context& context) : a(std::move(name), context) {}

  Assembler& assembler() override { return a; }
  Reg take_sum(std::string_view role) override { return a.take(role, can_spare_register() ? Thumb1::kHigh : 0); }
  [[nodiscard]] bool is_handy(const Reg& reg) const override { return Thumb1::is_low(reg); }

  void move(const Reg& to, const Reg& from) override { a(is_handy(to) && is_handy(from) ? "movs" : "mov", to, from); }

  void clear(const Regs& regs) override {
    const Reg zero = is_handy(regs.back()) ? regs.back() : take();
    a("movs", zero, 0);
    for (const Reg& reg : regs) {
      if (reg != zero) move(reg, zero);
    }
  }

  void add(const Reg& to, int64_t value) override { a(value < 0 ? "subs" : "adds", to, std::abs(value)); }

  void add(const Reg& to, const Reg& x, const Reg& y) override {
    if (is_handy(to) && is_handy(x) && is_handy(y)) return a("adds", to, x, y);
    if (to == x) return a("add", to, y);
    move(to, y);
    add(to, to, x);
  }

  void subtract(const Reg& to, const Reg& x, const Reg& y) override { a("subs", to, x, y); }
  void mask(const Reg& to, const Reg& bits) override { a("ands", to, bits); }
  void shift(Shift kind, const Reg& to, const Reg& from, int64_t by) override {
    a(thumb_shift(kind) + "s", to, from, by);
  }
  void shift(Shift kind, const Reg& to, const Reg& by) override { a(thumb_shift(kind) + "s", to, by); }

  void field(const Reg& to, const Reg& from, int64_t lowest, int64_t bits, bool is_signed) override {
    if (lowest != 0 || (bits != 8 && bits != 16)) return Machine::field(to, from, lowest, bits, is_signed);
    a(fmt::format("{}xt{}", is_signed ? 's' : 'u', bits == 8 ? 'b' : 'h'), to, from);
  }

  /// The outer bytes of a word take one instruction each, and one more turns the inner ones outward.
  void next_field(const Reg& to, const Reg& word, int64_t index, int64_t bits) override {
    if (bits != 8) return Machine::next_field(to, word, index, bits);
    if (index == 2) a("rev16", word, word);
    field(to, word, index % 2 * 24, 8, true);
  }

  void reverse_bytes(const Reg& to, const Reg& from) override { a("rev", to, from); }

  void multiply(const Reg& to, const Reg& x, const Reg& y) override {
    if (to != x) move(to, x);
    a("muls", to, y, to);
  }

  void multiply_add(const Regs& sums, const Regs& factors, const Reg& common) override {
    for (size_t i = 0; i < sums.size(); ++i) {
      multiply(factors[i], factors[i], common);
      add(sums[i], sums[i], factors[i]);
    }
  }

  /// Only unsigned loads take an offset.
  void load(Width width, const Reg& to, const Reg& base, int64_t offset) override {
    a(thumb_access("ldr", Width{width.bytes, false}), to, at(base, offset));
    if (width.is_signed && width.bytes < 4) field(to, to, 0, 8 * width.bytes, true);
  }

  void store(Width width, const Reg& value, const Reg& base, int64_t offset) override {
    a(thumb_access("str", width), value, at(base, offset));
  }

  void load_indexed(Width width, const Reg& to, const Reg& base, const Reg& index) override {
    a(thumb_access("ldr", width), to, at(base, index));
  }

  void store_indexed(Width width, const Reg& value, const Reg& base, const Reg& index, int64_t offset) override {
    if (offset != 0) return Machine::store_indexed(width, value, base, index, offset);
    a(thumb_access("str", width), value, at(base, index));
  }

  void store_words(const Regs& values, Cursor& to) override {
    settle(to);
    a("stm", stepping(to.base), list(values));
  }

  void load_words(const Regs& to, Cursor& from) override {
    settle(from);
    a("ldm", stepping(from.base), list(to));
  }

  void place(Label label) override {
    places_[label.number] = a.bytes();
    a.place(label);
  }

  void branch(Test test, const Reg& x, const Reg& y, Label to, double taken) override {
    constexpr int64_t kReach = 250;
    if (y) {
      a("cmp", x, y);
    } else if (!a.has_tested(x)) {
      a("cmp", x, 0);
    }
    const auto back = places_.find(to.number);
    if (back == places_.end() || a.bytes() - back->second <= kReach) return a.branch(thumb_branch(test, !y), to, taken);
    if (test != Test::unequal) throw internal_error("a kernel's branch is out of reach");
    a.unless("beq", taken, [&] { jump(to); });
  }

  void jump(Label to) override { a.branch("b", to, 1); }

 protected:
  bool can_spare_register() override { return a.free_registers(Thumb1::kHigh) > 0; }
  AsmOperand new_slot() override { return a.local(); }
  void load_slot(const Reg& to, const AsmOperand& slot) override { a("ldr", to, slot); }
  void store_slot(const Reg& value, const AsmOperand& slot) override { a("str", value, slot); }

 private:
  Thumb1 a;
  std::map<int, int64_t> places_;  // of the labels, in bytes
};

constexpr scalar::Core kCore{.name = "thumb1",
                             .start = scalar::start<Thumb1Machine>,
                             .keeps_factors = false,
                             .reverses_bytes = true,
                             .byte_order = {0, 3, 1, 2}};

}  // namespace

std::vector<Target> targets() {
  static const Family family{.generators = {scalar::products<kCore>},
                             .needs = "defined(__thumb__) && __ARM_ARCH >= 6 && !defined(__ARM_BIG_ENDIAN)"};
  const Timings timings{.next_load = 2, .store = 2, .taken_branch = 1};
  return {{.name = "cortex-m0plus",
           .features = {.fpu = false, .divides = false, .long_multiply = false, .multiply_add = false, .registers = 8},
           .timings = timings,
           // QEMU has no Cortex-M0+ with enough memory: Armv6-M code runs on a Cortex-M3 that traps unaligned accesses.
           .board = mps2_board("mps2-an385", {"-mcpu=cortex-m0plus", "-mfloat-abi=soft"}),
           .families = {&family}},
          {.name = "cortex-m23",
           .features = {.fpu = false, .long_multiply = false, .multiply_add = false, .registers = 8},
           .timings = timings,
           // Likewise on a Cortex-M33.
           .board = mps2_an505({"-mcpu=cortex-m23", "-mfloat-abi=soft"}),
           .families = {&family}}};
}

}  // namespace firn::codegen::thumb1
