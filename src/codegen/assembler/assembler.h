// Prints assembly, and counts its cycles and bytes. It has no encoder, register allocator or scheduler. Each
// instruction set derives from it, to check and price its instructions and to write a function's entry and exit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/assembler/code.h"
#include "codegen/target.h"

namespace firn::codegen {

struct RegisterName {
  std::string name;
  int number = 0;
};

/// A register is taken while a copy of its handle lives, so two names in use never clash. Assign {} to give it back.
using Reg = std::shared_ptr<const RegisterName>;
using Regs = std::vector<Reg>;

struct AsmOperand {
  enum class Kind : uint8_t { reg, immediate, offset, post_indexed, pre_indexed, indexed, list, other };

  Kind kind = Kind::other;
  std::string text;            // an immediate has none: its instruction set spells it
  int64_t value = 0;           // the immediate, or an address's offset
  std::vector<int> registers;  // the numbers of those that it names

  AsmOperand(const Reg& reg);
  template <std::integral T>
  AsmOperand(T immediate) : kind(Kind::immediate), value(static_cast<int64_t>(immediate)) {}
  AsmOperand(Kind kind, std::string text, int64_t value = 0, const Regs& named = {});
};

using AsmOperands = std::vector<AsmOperand>;

class Assembler {
 public:
  /// A place to branch to.
  struct Label {
    int number = 0;
  };

  Assembler(const Assembler&) = delete;
  Assembler& operator=(const Assembler&) = delete;
  virtual ~Assembler() = default;

  /// The register of the function's next parameter. `declaration` is C, and ends in the name.
  Reg argument(std::string declaration);
  /// The first free register of a bank, or the one with this number. If there is none, finish() gives nothing.
  Reg take(std::string_view role, size_t bank = 0);
  Reg take_number(std::string_view role, int number, size_t bank = 0);
  Regs take_many(std::string_view role, int64_t count, size_t bank = 0);
  [[nodiscard]] int64_t free_registers(size_t bank = 0) const;

  /// One instruction: a("smlad", sum, x, w, sum). Throws if an operand does not fit it.
  template <typename... Arguments>
  void operator()(std::string_view mnemonic, const Arguments&... operands) {
    write(mnemonic, {AsmOperand(operands)...});
  }
  void write(std::string_view mnemonic, const AsmOperands& operands);
  void comment(std::string_view text);

  Label label() { return {++labels_}; }
  void place(Label label);
  /// A branch that is taken in this share of its runs. The label comes after `operands`.
  void branch(std::string_view mnemonic, Label to, double taken, AsmOperands operands = {});
  /// Counts what `body` writes as run so many times.
  void times(double runs, const std::function<void()>& body);
  /// Writes `body` once, then a branch back. `rounds` is for the count alone: the branch's condition decides.
  void loop(double rounds, std::string_view branch_back, const std::function<void()>& body, AsmOperands operands = {});
  /// Writes a branch over `body`, which runs in this share of the cases.
  void unless(std::string_view branch_over, double share, const std::function<void()>& body, AsmOperands operands = {});

  /// The whole function, or nothing if it took more registers than there are.
  std::optional<Code> finish();

 protected:
  struct Price {
    double cycles = 1;
    int64_t bytes = 4;
  };
  /// Registers in the order in which take() gives them.
  using Bank = std::vector<RegisterName>;

  Assembler(std::string name, const Timings& timings, const std::vector<Bank>& banks, std::vector<int> arguments);

  /// Checks an instruction, and gives its cost straight after previous().
  virtual Price price(std::string_view mnemonic, const AsmOperands& operands) = 0;
  [[nodiscard]] virtual std::string immediate_text(int64_t value) const = 0;
  /// They save and restore the registers that were used. The entry is written last, and goes first.
  virtual void write_entry() = 0;
  virtual void write_exit() = 0;

  /// Those of a bank that were ever taken, by number.
  [[nodiscard]] Regs used(size_t bank = 0) const;
  /// The last mnemonic; empty after a label.
  [[nodiscard]] const std::string& previous() const { return previous_; }
  [[nodiscard]] const Timings& timings() const { return timings_; }
  Code& code() { return code_; }

 private:
  struct Slot {
    RegisterName reg;
    std::weak_ptr<const RegisterName> holder;
    bool used = false;
  };
  Reg give(std::string_view role, Slot* slot, size_t bank);

  Code code_;
  Timings timings_;
  std::vector<std::vector<Slot>> banks_;
  std::vector<int> arguments_;
  std::vector<bool> placed_;  // by label
  std::string roles_;         // of the registers taken since the last instruction
  std::string previous_;
  double runs_ = 1;
  int labels_ = 0;
  bool short_of_registers_ = false;
};

}  // namespace firn::codegen
