// What the generators of this folder ask of a processor without SIMD. Each instruction set spells these operations.
#pragma once

#include <array>
#include <memory>

#include "codegen/assembler/assembler.h"
#include "codegen/kernel.h"

namespace firn::codegen::scalar {

enum class Shift : uint8_t { left, right, right_unsigned };
enum class Test : uint8_t { equal, unequal, less, at_least };  // of signed values

struct Width {
  int64_t bytes = 4;
  bool is_signed = true;

  static Width of(DType dtype) { return {size_of(dtype)}; }
};
inline constexpr Width kWord{4};
inline constexpr Width kUnsignedHalf{2, false};
inline constexpr Width kUnsignedByte{1, false};

/// What a byte of code is worth, in cycles of each invocation.
inline constexpr int64_t kByteCycles = 4;

/// A pointer that moves forward. Its register lags by `ahead` bytes, which loads take as their offset.
struct Cursor {
  Reg base;
  int64_t ahead = 0;
};

/// A value that is needed now and then: in a register if one could be spared, else on the stack.
struct Kept {
  Reg reg;
  std::optional<AsmOperand> slot;
};

class Machine {
 public:
  using Label = Assembler::Label;

  virtual ~Machine() = default;
  virtual Assembler& assembler() = 0;

  /// A register that every operation takes.
  Reg take(std::string_view role = "") { return assembler().take(role); }
  /// One that is perhaps only good for move(), for branch(), and as the sum or the last operand of an addition.
  virtual Reg take_sum(std::string_view role) { return take(role); }
  /// Whether every operation takes this register.
  [[nodiscard]] virtual bool is_handy(const Reg& /*reg*/) const { return true; }

  virtual void move(const Reg& to, const Reg& from) = 0;
  virtual void clear(const Regs& regs) = 0;
  /// At most 255.
  virtual void add(const Reg& to, int64_t value) = 0;
  virtual void add(const Reg& to, const Reg& a, const Reg& b) = 0;
  virtual void subtract(const Reg& to, const Reg& a, const Reg& b) = 0;
  virtual void mask(const Reg& to, const Reg& bits) = 0;
  virtual void shift(Shift kind, const Reg& to, const Reg& from, int64_t by) = 0;
  /// By the lowest byte of `by`, which is under 32.
  virtual void shift(Shift kind, const Reg& to, const Reg& by) = 0;
  /// The `bits` bits from bit `lowest` upward.
  virtual void field(const Reg& to, const Reg& from, int64_t lowest, int64_t bits, bool is_signed);
  /// The fields of a word in turn, signed; bytes come in Core::byte_order. It may change `word`.
  virtual void next_field(const Reg& to, const Reg& word, int64_t index, int64_t bits);
  /// Only if Core::reverses_bytes.
  virtual void reverse_bytes(const Reg& to, const Reg& from);
  virtual void multiply(const Reg& to, const Reg& a, const Reg& b) = 0;
  /// The upper word of the signed product; only with Features::long_multiply.
  virtual void multiply_high(const Reg& to, const Reg& a, const Reg& b);
  /// sums[i] += factors[i] * common. Unless Core::keeps_factors, that spoils `factors`.
  virtual void multiply_add(const Regs& sums, const Regs& factors, const Reg& common) = 0;

  /// The offset is at most 31 elements.
  virtual void load(Width width, const Reg& to, const Reg& base, int64_t offset) = 0;
  virtual void store(Width width, const Reg& value, const Reg& base, int64_t offset) = 0;
  virtual void load_indexed(Width width, const Reg& to, const Reg& base, const Reg& index);
  virtual void store_indexed(Width width, const Reg& value, const Reg& base, const Reg& index, int64_t offset);
  /// The next words, into registers that were taken in this order.
  virtual void load_words(const Regs& to, Cursor& from);
  virtual void store_words(const Regs& values, Cursor& to);
  /// Brings the cursor's register up to date.
  void settle(Cursor& cursor);

  virtual void place(Label label) { assembler().place(label); }
  /// Compares `a` with `b`, or with zero if that is empty. `taken` is the share of runs in which it branches.
  virtual void branch(Test test, const Reg& a, const Reg& b, Label to, double taken) = 0;
  virtual void jump(Label to) = 0;
  /// Runs `body`, and again while `moving` has not reached `end`, or zero if that is empty. `rounds` is for the count
  /// of cycles.
  void repeat_until(const Kept& moving, const Kept& end, int64_t rounds, const std::function<void()>& body);
  /// Runs `body` if the test fails, which it does in this share of the runs.
  void unless(Test test, const Reg& a, const Reg& b, double share, const std::function<void()>& body);

  /// A place for a value; those that are asked for first get the registers.
  Kept reserve(std::string_view role);
  Kept keep(std::string_view role, const Reg& value);
  Kept keep_on_stack(const Reg& value);
  void put(const Kept& place, const Reg& value);
  /// The value in a register that must not be changed unless it is put() back. Any register, or a handy one.
  Reg peek(const Kept& value);
  Reg fetch(const Kept& value);
  void copy(const Reg& to, const Kept& value);

 protected:
  /// Whether take_sum() would leave enough registers to work with.
  virtual bool can_spare_register();
  virtual AsmOperand new_slot() = 0;
  virtual void load_slot(const Reg& to, const AsmOperand& slot) = 0;
  virtual void store_slot(const Reg& value, const AsmOperand& slot) = 0;
};

/// An instruction set, as the generators see it.
struct Core {
  std::string_view name;  // of its kernels
  std::unique_ptr<Machine> (*start)(std::string function, const Context& context) = nullptr;
  bool keeps_factors = true;   // a product need not replace one of its factors
  bool loads_weights = false;  // a load of each weight is better than taking them from a word
  bool reverses_bytes = false;
  std::array<int, 4> byte_order = {0, 1, 2, 3};
};

}  // namespace firn::codegen::scalar
