// The assembler for Helium, the M-profile vector extension.
#pragma once

#include <fmt/format.h>

#include <span>

#include "codegen/assembler/thumb2.h"

namespace firn::codegen::helium {

inline constexpr int64_t kVectorBytes = 16;
inline constexpr int kLoopRegister = 14;
inline constexpr int64_t kLongestLoop = 4090;  // in bytes, of one that counts in that register

/// How a vector lies in memory: each lane of `lane_bytes` is a signed element of `element_bytes` there.
struct Access {
  int64_t element_bytes = 1;
  int64_t lane_bytes = element_bytes;

  [[nodiscard]] int64_t lanes() const { return kVectorBytes / lane_bytes; }
  [[nodiscard]] int64_t bytes() const { return lanes() * element_bytes; }
  /// The greatest offset from a pointer.
  [[nodiscard]] int64_t reach() const { return 127 * element_bytes; }
};

/// [base, offsets, uxtw #shift]
AsmOperand gathered(const Reg& base, const Reg& offsets, int shift = 0);
/// A condition, "zr" and the like.
inline AsmOperand keyword(std::string text) { return {AsmOperand::Kind::other, std::move(text)}; }
/// A lane of 32 bits, by its name in the scalar floating-point unit.
inline AsmOperand float_lane(const Reg& vector, int lane) {
  return keyword(fmt::format("s{}", 4 * vector->number + lane));
}
/// "vadd.i" and 2 give "vadd.i16".
std::string sized(std::string_view mnemonic, int64_t lane_bytes);

class Mve : public Thumb2 {
 public:
  static constexpr size_t kVectors = 2;  // the bank of q0 to q7

  Mve(std::string name, const Context& context);

  Reg vector(std::string_view role) { return take(role, kVectors); }
  Regs vectors(std::string_view role, int64_t count) { return take_many(role, count, kVectors); }
  /// The word of the frame that holds the function's next parameter, from the fifth on.
  AsmOperand stack_argument(std::string declaration);

  /// With `masked`, only the lanes of the last mask() take part; a load clears the others. Where lanes are wider than
  /// elements, the pointer must be one of r0 to r7.
  void load(const Reg& to, Access access, const AsmOperand& address, bool masked = false);
  void store(const Reg& from, Access access, const AsmOperand& address, bool masked = false);
  /// The first `count` lanes.
  void mask(Access access, const Reg& count) { (*this)(sized("vctp.", access.lane_bytes), count); }
  /// Copies `value` to every lane, through a free register unless an immediate can hold it.
  void fill(const Reg& to, int64_t lane_bytes, int32_t value);
  /// Adds the other lanes to the first, and returns that.
  AsmOperand add_float_lanes(const Reg& vector);
  /// From sums[0] to sums[3].
  void move_to_lanes(const Reg& to, std::span<const Reg> sums);

  /// Runs `body` so many times; a loop counts in lr, which must be free.
  void repeat(int64_t rounds, const std::function<void()>& body);
  /// Likewise as often as `lr` says, which is at least once, and about `rounds`.
  void repeat(const Reg& lr, double rounds, const std::function<void()>& body);
  /// Runs `body` for each vector of `count` elements, with the lanes past the end masked.
  void for_lanes(const Reg& count, Access access, double rounds, const std::function<void()>& body);

 protected:
  Price price(std::string_view mnemonic, const AsmOperands& operands) override;
  void write_entry() override;
  [[nodiscard]] int64_t doubles_to_save() const override;

 private:
  void transfer(std::string_view verb, const Reg& vector, Access access, const AsmOperand& address, bool masked);

  AsmOperands stack_arguments_;
};

}  // namespace firn::codegen::helium
