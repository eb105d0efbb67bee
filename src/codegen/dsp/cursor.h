// Reads words one after the other. Loads at small offsets are half as long as those that move the pointer, so it moves
// only when it must. It stays a word behind, since the load that moves it leaves it on the word that it read.
#pragma once

#include <utility>

#include "codegen/assembler/thumb2.h"

namespace firn::codegen::dsp {

class Cursor {
 public:
  /// `pointer` is four bytes before the first word.
  Cursor(Thumb2& a, Reg pointer) : a_(a), pointer_(std::move(pointer)) {}

  /// With `settle` the pointer catches up, as it must at each end of a loop.
  void load(const Reg& to, bool settle) {
    constexpr int64_t kShortReach = 124;
    ahead_ += 4;
    if (!settle && ahead_ <= kShortReach) return a_("ldr", to, at(pointer_, ahead_));
    a_("ldr", to, step_first(pointer_, ahead_));
    moved_ += std::exchange(ahead_, 0);
  }
  /// The word so many bytes after the last one that was loaded.
  void load_further(const Reg& to, int64_t bytes) { a_("ldr", to, at(pointer_, ahead_ + bytes)); }
  /// A byte of the next word, or of one that was skipped (a negative index), without moving on.
  void peek(const Reg& to, int64_t byte) { a_("ldrb", to, at(pointer_, ahead_ + 4 + byte)); }
  void skip(int64_t words) { ahead_ += 4 * words; }

  [[nodiscard]] const Reg& pointer() const { return pointer_; }
  /// How far the code so far moves the pointer.
  [[nodiscard]] int64_t moved() const { return moved_; }

 private:
  Thumb2& a_;
  Reg pointer_;
  int64_t ahead_ = 0;
  int64_t moved_ = 0;
};

}  // namespace firn::codegen::dsp
