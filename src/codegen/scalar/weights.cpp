#include "codegen/scalar/weights.h"

#include <algorithm>

#include "plan/allocator.h"

namespace firn::codegen::scalar {

void WeightRun::pack(Bytes& bytes, std::span<const int64_t> values, const Core& core, int64_t bits) {
  const int64_t in_word = 32 / bits;
  for (int64_t first = 0; first < std::ssize(values); first += in_word) {
    int64_t word = 0;
    for (int64_t i = 0; i < std::min(in_word, std::ssize(values) - first); ++i) {
      word |= (values[first + i] & ((1 << bits) - 1)) << bits * (bits == 8 ? core.byte_order[i] : i);
    }
    bytes.word(word);
  }
}

Reg WeightRun::next() {
  if (direct_) {
    Reg weight = m_.take();
    m_.load({bits_ / 8}, weight, cursor_.base, cursor_.ahead);
    cursor_.ahead += bits_ / 8;
    return weight;
  }
  const int64_t index = taken_++ % (32 / bits_);
  if (!word_) word_ = m_.take("weights");
  if (index == 0) m_.load_words({word_}, cursor_);
  Reg weight = m_.take();
  m_.next_field(weight, word_, index, bits_);
  return weight;
}

void WeightRun::finish() {
  cursor_.ahead = plan::round_up(cursor_.ahead, 4);
  word_ = {};
}

}  // namespace firn::codegen::scalar
