#include "codegen/scalar/machine.h"

#include <utility>

#include "support/diagnostics.h"

namespace firn::codegen::scalar {

void Machine::field(const Reg& to, const Reg& from, int64_t lowest, int64_t bits, bool is_signed) {
  const int64_t above = 32 - lowest - bits;
  if (above > 0) shift(Shift::left, to, from, above);
  shift(is_signed ? Shift::right : Shift::right_unsigned, to, above > 0 ? to : from, 32 - bits);
}

void Machine::next_field(const Reg& to, const Reg& word, int64_t index, int64_t bits) {
  field(to, word, index * bits, bits, true);
}

void Machine::reverse_bytes(const Reg& /*to*/, const Reg& /*from*/) {
  throw internal_error("a kernel reverses bytes on a core that cannot");
}

void Machine::multiply_high(const Reg& /*to*/, const Reg& /*a*/, const Reg& /*b*/) {
  throw internal_error("a kernel needs a long product on a core that has none");
}

void Machine::load_indexed(Width width, const Reg& to, const Reg& base, const Reg& index) {
  add(to, base, index);
  load(width, to, to, 0);
}

void Machine::store_indexed(Width width, const Reg& value, const Reg& base, const Reg& index, int64_t offset) {
  const Reg address = take();
  add(address, base, index);
  store(width, value, address, offset);
}

void Machine::load_words(const Regs& to, Cursor& from) {
  for (const Reg& reg : to) load(kWord, reg, from.base, std::exchange(from.ahead, from.ahead + 4));
}

void Machine::store_words(const Regs& values, Cursor& to) {
  for (const Reg& reg : values) store(kWord, reg, to.base, std::exchange(to.ahead, to.ahead + 4));
}

void Machine::settle(Cursor& cursor) {
  if (cursor.ahead != 0) add(cursor.base, std::exchange(cursor.ahead, 0));
}

void Machine::repeat_until(const Kept& moving, const Kept& end, int64_t rounds, const std::function<void()>& body) {
  const Label top = assembler().label();
  const auto runs = static_cast<double>(rounds);
  place(top);
  assembler().times(runs, [&] {
    body();
    const Reg reached = peek(moving);
    branch(Test::unequal, reached, peek(end), top, 1 - 1 / runs);
  });
}

void Machine::unless(Test test, const Reg& a, const Reg& b, double share, const std::function<void()>& body) {
  const Label end = assembler().label();
  branch(test, a, b, end, 1 - share);
  assembler().times(share, body);
  place(end);
}

bool Machine::can_spare_register() {
  constexpr int64_t kWorkingRegisters = 7;
  return assembler().free_registers() > kWorkingRegisters;
}

Kept Machine::reserve(std::string_view role) {
  return can_spare_register() ? Kept{.reg = take_sum(role)} : Kept{.slot = new_slot()};
}

Kept Machine::keep(std::string_view role, const Reg& value) {
  Kept place = reserve(role);
  put(place, value);
  return place;
}

Kept Machine::keep_on_stack(const Reg& value) {
  Kept place{.slot = new_slot()};
  put(place, value);
  return place;
}

void Machine::put(const Kept& place, const Reg& value) {
  if (place.slot) {
    store_slot(value, *place.slot);
  } else if (place.reg != value) {
    move(place.reg, value);
  }
}

Reg Machine::peek(const Kept& value) { return value.slot ? fetch(value) : value.reg; }

Reg Machine::fetch(const Kept& value) {
  if (!value.slot && is_handy(value.reg)) return value.reg;
  Reg reg = take();
  copy(reg, value);
  return reg;
}

void Machine::copy(const Reg& to, const Kept& value) { value.slot ? load_slot(to, *value.slot) : move(to, value.reg); }

}  // namespace firn::codegen::scalar
