#include "codegen/dsp/dual_issue.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "support/text.h"

namespace firn::codegen::dsp {
namespace {

enum class Unit : uint8_t { load, store, multiply, lanes, plain };

/// What instructions share, as bits: r0 to r15, and then these.
constexpr uint32_t kFlags = 1U << 16;
constexpr uint32_t kStack = 1U << 17;
constexpr uint32_t kMemory = 1U << 18;

struct Instruction {
  std::vector<std::string> lines;  // with the comments before it
  Unit unit = Unit::plain;
  uint32_t uses = 0;  // reads or writes
  uint32_t writes = 0;
  uint32_t results = 0;  // those that take the unit's time
  uint32_t late = 0;     // the sum that it adds to, which it needs a cycle after the rest

  [[nodiscard]] bool must_follow(const Instruction& earlier) const {
    return ((uses & earlier.writes) | (writes & earlier.uses)) != 0;
  }
  /// The cycles from the start of `earlier` to its own.
  [[nodiscard]] int64_t wait_for(const Instruction& earlier) const {
    const bool slow = earlier.unit == Unit::load || earlier.unit == Unit::multiply;
    const uint32_t needed = unit == Unit::load ? uses & ~results : uses;
    if ((needed & earlier.writes & 0xFFFF) == 0) return 0;
    return slow && (needed & ~late & earlier.results) != 0 ? 2 : 1;
  }
};

std::vector<uint32_t> named_registers(std::string_view operands) {
  std::vector<uint32_t> bits;
  for (const std::string& operand : split(operands, ',')) {
    const size_t start = operand.find_first_not_of(" [");
    const std::string name = operand.substr(start, operand.find(']') - start);
    if (name == "sp" || name == "lr") bits.push_back(1U << (name == "sp" ? 13 : 14));
    if (name.size() > 1 && name[0] == 'r' && name[1] <= '9') bits.push_back(1U << std::stoi(name.substr(1)));
  }
  return bits;
}

/// Nothing for a line that others must not pass: a label, a branch, and whatever is not listed here.
std::optional<Instruction> understood(std::string_view line) {
  const std::string_view mnemonic = line.substr(0, line.find(' '));
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, mnemonic) != names.end();
  };
  const bool compares = is({"cmp", "tst"});
  const bool sets_flags = compares || is({"adds", "subs", "movs", "lsrs", "lsls"});
  Instruction parsed;
  if (is({"ldr", "ldrb", "ldrsb"})) {
    parsed.unit = Unit::load;
  } else if (is({"str", "strb", "strh"})) {
    parsed.unit = Unit::store;
  } else if (is({"smlad", "smlald", "smlsd", "smlsdx", "smlabb", "smlabt", "smlatt", "smmla", "smmlar", "smmul"})) {
    parsed.unit = Unit::multiply;
  } else if (is({"sxtb16", "uxtb16", "pkhbt", "pkhtb", "ssat", "usat", "qadd"})) {
    parsed.unit = Unit::lanes;
  } else if (!sets_flags &&
             !is({"add", "addw", "sub", "subw", "mov", "and", "bic", "eor", "orr", "lsl", "lsr", "asr"})) {
    return std::nullopt;
  }
  const std::vector<uint32_t> named = named_registers(line.substr(mnemonic.size()));
  for (const uint32_t bit : named) parsed.uses |= bit;
  if (!compares && parsed.unit != Unit::store) parsed.results = named[0] | (mnemonic == "smlald" ? named[1] : 0);
  if (parsed.unit == Unit::multiply) parsed.late = mnemonic == "smlald" ? parsed.results : named.back() & ~named[1];
  parsed.writes = parsed.results | (sets_flags ? kFlags : 0);
  if (parsed.unit == Unit::load || parsed.unit == Unit::store) {
    const uint32_t place = line.find("[sp") != std::string_view::npos ? kStack : kMemory;
    parsed.uses |= place;
    if (parsed.unit == Unit::store) parsed.writes |= place;
    if (!line.ends_with(']')) parsed.writes |= named[1];  // it moves its pointer
  }
  parsed.uses |= parsed.writes;
  return parsed;
}

/// Lane operations run only in the first of the two slots.
bool can_pair(const Instruction& first, const Instruction& second) {
  return second.unit != Unit::lanes &&
         (first.unit != second.unit || first.unit == Unit::load || first.unit == Unit::plain);
}

/// Always takes the instruction that can start soonest, and among those the one that most others wait for.
void append_in_order(const std::vector<Instruction>& run, std::vector<std::string>& lines) {
  constexpr size_t kReach = 16;
  std::vector<int64_t> path(run.size());
  for (size_t i = run.size(); i-- > 0;) {
    for (size_t later = i + 1; later < run.size(); ++later) {
      if (run[later].must_follow(run[i])) path[i] = std::max(path[i], path[later] + run[later].wait_for(run[i]));
    }
  }
  std::vector<size_t> left(run.size());
  for (size_t i = 0; i < left.size(); ++i) left[i] = i;
  std::vector<int64_t> ready(run.size());
  const Instruction* alone = nullptr;  // in this cycle so far
  for (int64_t cycle = 0; !left.empty();) {
    const auto start = [&](size_t i) {
      return std::max(ready[i], cycle + (alone != nullptr && !can_pair(*alone, run[i]) ? 1 : 0));
    };
    const auto rank = [&](size_t i) { return std::tuple(start(i), run[i].unit != Unit::lanes, -path[i]); };
    auto best = left.begin();
    for (auto other = best + 1; other < left.begin() + static_cast<int64_t>(std::min(kReach, left.size())); ++other) {
      const bool is_free = std::none_of(left.begin(), other, [&](size_t i) { return run[*other].must_follow(run[i]); });
      if (is_free && rank(*other) < rank(*best)) best = other;
    }
    const Instruction& chosen = run[*best];
    const int64_t started = start(*best);
    alone = alone != nullptr && started == cycle ? nullptr : &chosen;
    cycle = started + (alone == nullptr ? 1 : 0);
    left.erase(best);
    for (const size_t i : left) ready[i] = std::max(ready[i], started + run[i].wait_for(chosen));
    lines.insert(lines.end(), chosen.lines.begin(), chosen.lines.end());
  }
}

}  // namespace

void order_for_dual_issue(Code& code) {
  std::vector<std::string> lines;
  std::vector<std::string> pending;
  std::vector<Instruction> run;
  for (const std::string& line : code.lines) {
    pending.push_back(line);
    if (line.starts_with("/*")) continue;
    if (std::optional<Instruction> instruction = understood(line)) {
      instruction->lines = std::exchange(pending, {});
      run.push_back(std::move(*instruction));
      continue;
    }
    append_in_order(std::exchange(run, {}), lines);
    for (std::string& kept : std::exchange(pending, {})) lines.push_back(std::move(kept));
  }
  code.lines = std::move(lines);
}

}  // namespace firn::codegen::dsp
