#include "codegen/riscv/riscv.h"

#include "codegen/riscv/assembler.h"
#include "codegen/scalar/scalar.h"

namespace firn::codegen::riscv {
namespace {

using scalar::Shift;
using scalar::Test;
using scalar::Width;

class Rv32Machine : public scalar::Machine {
 public:
  Rv32Machine(std::string name, const Context& context) : a(std::move(name), context) {}

  Assembler& assembler() override { return a; }

  void move(const Reg& to, const Reg& from) override { a("mv", to, from); }
  void clear(const Regs& regs) override {
    for (const Reg& reg : regs) a("li", reg, 0);
  }
  void add(const Reg& to, int64_t value) override { a("addi", to, to, value); }
  void add(const Reg& to, const Reg& x, const Reg& y) override { a("add", to, x, y); }
  void subtract(const Reg& to, const Reg& x, const Reg& y) override { a("sub", to, x, y); }
  void mask(const Reg& to, const Reg& bits) override { a("and", to, to, bits); }
  void shift(Shift kind, const Reg& to, const Reg& from, int64_t by) override { a(name_of(kind) + "i", to, from, by); }
  void shift(Shift kind, const Reg& to, const Reg& by) override { a(name_of(kind), to, to, by); }
  void multiply(const Reg& to, const Reg& x, const Reg& y) override { a("mul", to, x, y); }
  void multiply_high(const Reg& to, const Reg& x, const Reg& y) override { a("mulh", to, x, y); }

  /// The products come first, so that no addition has to wait for the one just before it.
  void multiply_add(const Regs& sums, const Regs& factors, const Reg& common) override {
    const Regs products = a.take_many("", std::ssize(sums));
    for (size_t i = 0; i < sums.size(); ++i) multiply(products[i], factors[i], common);
    for (size_t i = 0; i < sums.size(); ++i) add(sums[i], sums[i], products[i]);
  }

  void load(Width width, const Reg& to, const Reg& base, int64_t offset) override {
    a(fmt::format("l{}{}", letter_of(width), width.is_signed ? "" : "u"), to, address(base, offset));
  }
  void store(Width width, const Reg& value, const Reg& base, int64_t offset) override {
    a(fmt::format("s{}", letter_of(width)), value, address(base, offset));
  }

  void branch(Test test, const Reg& x, const Reg& y, Label to, double taken) override {
    const std::string name = test == Test::equal     ? "beq"
                             : test == Test::unequal ? "bne"
                             : test == Test::less    ? "blt"
                                                     : "bge";
    y ? a.branch(name, to, taken, {x, y}) : a.branch(name + "z", to, taken, {x});
  }
  void jump(Label to) override { a.branch("j", to, 1); }

 protected:
  AsmOperand new_slot() override { return a.local(); }
  void load_slot(const Reg& to, const AsmOperand& slot) override { a("lw", to, slot); }
  void store_slot(const Reg& value, const AsmOperand& slot) override { a("sw", value, slot); }

 private:
  static std::string name_of(Shift kind) { return kind == Shift::left ? "sll" : kind == Shift::right ? "sra" : "srl"; }
  static char letter_of(Width width) { return width.bytes == 1 ? 'b' : width.bytes == 2 ? 'h' : 'w'; }

  Rv32 a;
};

constexpr scalar::Core kCore{.name = "rv32", .start = scalar::start<Rv32Machine>, .loads_weights = true};

/// QEMU's generic board has only RAM, and boots at its start.
Board virt_board(std::vector<std::string_view> flags) {
  constexpr uint32_t kStart = 0x8000'0000;
  constexpr uint32_t kBootBytes = 1024;
  constexpr uint32_t kMemoryBytes = 16 << 20;
  const Tools tools{.clang_target = "riscv32-unknown-elf",
                    .library = "--specs=picolibc.specs",
                    .compiler_package = "gcc-riscv64-unknown-elf",
                    .library_package = "picolibc-riscv64-unknown-elf",
                    .emulator = {"qemu-system-riscv32", "-bios", "none", "-icount", "shift=0"},
                    .emulator_package = "qemu-system-misc",
                    .rig = "rig_riscv.c"};
  return {.toolchain = "riscv64-unknown-elf",
          .tools = tools,
          .flags = std::move(flags),
          .machine = "virt",
          .vectors = kStart,
          .flash = kStart + kBootBytes,
          .flash_bytes = kMemoryBytes - kBootBytes,
          .ram = kStart + kMemoryBytes,
          .ram_bytes = kMemoryBytes};
}

}  // namespace

std::vector<Target> targets() {
  static const Family family{
      .generators = {scalar::products<kCore>},
      .needs = "defined(__riscv) && __riscv_xlen == 32 && defined(__riscv_mul) && !defined(__riscv_32e)"};
  const Timings timings{.load = 1, .taken_branch = 1};
  return {{.name = "rv32imac",
           .features = {.fpu = false, .multiply_add = false, .registers = 31},
           .timings = timings,
           .board = virt_board({"-march=rv32imac", "-mabi=ilp32"}),
           .families = {&family}},
          {.name = "rv32imafc",
           .features = {.multiply_add = false, .registers = 31},
           .timings = timings,
           .board = virt_board({"-march=rv32imafc", "-mabi=ilp32f"}),
           .families = {&family}}};
}

}  // namespace firn::codegen::riscv
