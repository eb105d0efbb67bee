#include "codegen/thumb2/thumb2.h"

#include "codegen/assembler/thumb2.h"
#include "codegen/mps_boards.h"
#include "codegen/scalar/scalar.h"
#include "codegen/scalar/thumb.h"

namespace firn::codegen::thumb2 {
namespace {

using scalar::Cursor;
using scalar::Shift;
using scalar::Test;
using scalar::Width;

class Thumb2Machine : public scalar::Machine {
 public:
  Thumb2Machine(std::string name, const Context& context) : a(std::move(name), context) {}

  Assembler& assembler() override { return a; }

  void move(const Reg& to, const Reg& from) override { a("mov", to, from); }
  void clear(const Regs& regs) override {
    for (const Reg& reg : regs) a.constant(reg, 0);
  }
  void add(const Reg& to, int64_t value) override { a.add(to, to, value); }
  void add(const Reg& to, const Reg& x, const Reg& y) override { a("add", to, x, y); }
  void subtract(const Reg& to, const Reg& x, const Reg& y) override { a("sub", to, x, y); }
  void mask(const Reg& to, const Reg& bits) override { a("and", to, to, bits); }
  void shift(Shift kind, const Reg& to, const Reg& from, int64_t by) override { a(thumb_shift(kind), to, from, by); }
  void shift(Shift kind, const Reg& to, const Reg& by) override { a(thumb_shift(kind), to, to, by); }
  void field(const Reg& to, const Reg& from, int64_t lowest, int64_t bits, bool is_signed) override {
    a(is_signed ? "sbfx" : "ubfx", to, from, lowest, bits);
  }
  void multiply(const Reg& to, const Reg& x, const Reg& y) override { a("mul", to, x, y); }

  void multiply_high(const Reg& to, const Reg& x, const Reg& y) override {
    constexpr double kCycles = 4;  // the manual gives 3 to 5
    a.times(kCycles, [&] { a("smull", take(), to, x, y); });
  }

  void multiply_add(const Regs& sums, const Regs& factors, const Reg& common) override {
    constexpr double kCycles = 2;
    a.times(kCycles, [&] {
      for (size_t i = 0; i < sums.size(); ++i) a("mla", sums[i], factors[i], common, sums[i]);
    });
  }

  void load(Width width, const Reg& to, const Reg& base, int64_t offset) override {
    a(thumb_access("ldr", width), to, at(base, offset));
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
    to.size() > 1 ? a("ldm", stepping(from.base), list(to)) : a("ldr", to[0], then_step(from.base, 4));
  }

  void branch(Test test, const Reg& x, const Reg& y, Label to, double taken) override {
    y ? a("cmp", x, y) : a("cmp", x, 0);
    a.branch(thumb_branch(test, !y), to, taken);
  }
  void jump(Label to) override { a.branch("b", to, 1); }

 protected:
  AsmOperand new_slot() override { return a.local(); }
  void load_slot(const Reg& to, const AsmOperand& slot) override { a("ldr", to, slot); }
  void store_slot(const Reg& value, const AsmOperand& slot) override { a("str", value, slot); }

 private:
  Thumb2 a;
};

constexpr scalar::Core kCore{.name = "thumb2", .start = scalar::start<Thumb2Machine>};

}  // namespace

std::vector<Target> targets() {
  static const Family family{.generators = {scalar::products<kCore>},
                             .needs = "defined(__thumb2__) && !defined(__ARM_BIG_ENDIAN)"};
  return {{.name = "cortex-m3",
           .features = {.fpu = false, .multiply_add = false},
           .board = mps2_board("mps2-an385", {"-mcpu=cortex-m3", "-mfloat-abi=soft"}),
           .families = {&family}}};
}

}  // namespace firn::codegen::thumb2
