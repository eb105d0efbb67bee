// A layer's constants, in the order in which its kernel loads them. Whoever writes a load also says what it fetches, so
// code and data cannot disagree.
#pragma once

#include "codegen/assembler/bytes.h"
#include "codegen/helium/mve.h"

namespace firn::codegen::helium {

/// Shared, since the constants are laid out later, and only for the offer that wins.
using Layer = std::shared_ptr<const Product>;

/// A weight, or a distance between two.
struct Position {
  int64_t channel = 0;
  int64_t index = 0;

  [[nodiscard]] Position plus(Position step, int64_t times = 1) const {
    return {channel + times * step.channel, index + times * step.index};
  }
};

/// Appends constants. The position is that which the loops around their load have reached.
using Filler = std::function<void(Position, Bytes&)>;

class Stream {
 public:
  Stream(Mve& a, Reg pointer) : a_(a), pointer_(std::move(pointer)) {}

  /// A vector, after which the pointer moves on by `bytes`.
  void load(const Reg& to, Access access, int64_t bytes, Filler filler);
  void word(const Reg& to, int64_t value);
  /// `body` writes a loop, whose rounds are `step` apart.
  void repeat(int64_t rounds, Position step, const std::function<void()>& body);

  [[nodiscard]] const Reg& pointer() const { return pointer_; }
  /// It changes with every load, and at both ends of a loop.
  [[nodiscard]] int64_t mark() const { return mark_; }
  /// All that has been loaded.
  [[nodiscard]] Filler contents() const;

 private:
  Mve& a_;
  Reg pointer_;
  std::vector<Filler> fillers_;
  int64_t mark_ = 0;
};

/// Loads weights of 4, 8 or 32 bits into lanes of a given size: integers, or floats in steps of the weights' grid.
class Weights {
 public:
  /// Two vectors of 4-bit weights share their bytes. With `may_keep` these stay in a register, else they are loaded
  /// twice.
  Weights(Mve& a, Stream& stream, Layer layer, int64_t lane_bytes, bool may_keep);

  /// The weights `first`, `first` + `step` and so on. Only `count` lanes are defined. Channels wrap around.
  void load(const Reg& to, Position first, Position step, int64_t count);

 private:
  struct Run {
    Position first;
    Position step;
    int64_t count = 0;
  };
  void load_nibbles(const Reg& to, Run run, int64_t bytes);

  Mve& a_;
  Stream& stream_;
  Layer layer_;
  int bits_;
  Access access_;
  Reg packed_;
  std::shared_ptr<Run> low_nibbles_;  // of the last load, while they are free
  int64_t mark_ = 0;                  // the stream's, after that load
  int64_t bytes_ = 0;
};

}  // namespace firn::codegen::helium
