#include "codegen/helium/stream.h"

#include <utility>

#include "plan/allocator.h"

namespace firn::codegen::helium {

void Stream::load(const Reg& to, Access access, int64_t bytes, Filler filler) {
  a_.load(to, access, then_step(pointer_, bytes));
  fillers_.push_back(std::move(filler));
  ++mark_;
}

void Stream::word(const Reg& to, int64_t value) {
  a_("ldr", to, then_step(pointer_, 4));
  fillers_.emplace_back([value](Position, Bytes& bytes) { bytes.word(value); });
  ++mark_;
}

void Stream::repeat(int64_t rounds, Position step, const std::function<void()>& body) {
  std::vector<Filler> outer = std::exchange(fillers_, {});
  ++mark_;
  body();
  ++mark_;
  outer.emplace_back([rounds, step, inner = contents()](Position start, Bytes& bytes) {
    for (int64_t round = 0; round < rounds; ++round) inner(start.plus(step, round), bytes);
  });
  fillers_ = std::move(outer);
}

Filler Stream::contents() const {
  return [fillers = fillers_](Position start, Bytes& bytes) {
    for (const Filler& filler : fillers) filler(start, bytes);
  };
}

Weights::Weights(Mve& a, Stream& stream, Layer layer, int64_t lane_bytes, bool may_keep)
    : a_(a),
      stream_(stream),
      layer_(std::move(layer)),
      bits_(layer_->weight_bits()),
      access_{std::max(bits_ / 8, 1), lane_bytes},
      packed_(bits_ == 4 && may_keep ? a.vector("packed weights") : nullptr) {}

void Weights::load(const Reg& to, Position first, Position step, int64_t count) {
  // Whole words keep the stream aligned.
  const int64_t bytes = plan::round_up(count * access_.element_bytes, 4);
  if (bits_ == 4) {
    load_nibbles(to, {first, step, count}, bytes);
  } else {
    stream_.load(to, access_, bytes, [=, layer = layer_, real = bits_ == 32](Position start, Bytes& out) {
      for (int64_t lane = 0; lane < count; ++lane) {
        const auto [channel, index] = start.plus(first).plus(step, lane);
        if (real) {
          out.real(layer->float_weight(channel % layer->output_channels, index));
        } else {
          out.byte(layer->weight(channel % layer->output_channels, index));
        }
      }
      out.align(4);
    });
  }
  if (layer_->is_float() && bits_ < 32) a_("vcvt.f32.s32", to, to);
}

void Weights::load_nibbles(const Reg& to, Run run, int64_t bytes) {
  const int64_t lane_bytes = access_.lane_bytes;
  const Reg& packed = packed_ ? packed_ : to;
  if (low_nibbles_ && mark_ == stream_.mark() && bytes == bytes_) {
    *std::exchange(low_nibbles_, nullptr) = run;
    if (!packed_) a_.load(to, access_, at(stream_.pointer(), -bytes));
    a_(sized("vshl.i", lane_bytes), to, packed, 8 * lane_bytes - 4);
    return a_(sized("vshr.s", lane_bytes), to, to, 8 * lane_bytes - 4);
  }
  low_nibbles_ = std::make_shared<Run>();
  stream_.load(packed, access_, bytes, [layer = layer_, run, low = low_nibbles_](Position start, Bytes& out) {
    const auto weight = [&](const Run& of, int64_t lane) {
      const auto [channel, index] = start.plus(of.first).plus(of.step, lane);
      return lane < of.count ? layer->weight(channel % layer->output_channels, index) : 0;
    };
    for (int64_t lane = 0; lane < std::max(run.count, low->count); ++lane) {
      out.byte(16 * weight(run, lane) + (weight(*low, lane) & 15));
    }
    out.align(4);
  });
  mark_ = stream_.mark();
  bytes_ = bytes;
  a_(sized("vshr.s", lane_bytes), to, packed, 4);
}

}  // namespace firn::codegen::helium
