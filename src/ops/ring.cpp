#include "ops/ring.h"

#include "ops/detail/checks.h"

namespace firn::ops {
namespace {

void expect_rows_in_ring(std::string_view op, const Ring& ring, const Type& given, const Type& rows, int64_t offset) {
  if (given != ring.type() || rows.bytes() % ring.lanes != 0 || offset < 0 ||
      offset + rows.bytes() / ring.lanes > ring.lane_bytes) {
    throw internal_error("{}: {} does not fit its ring", op, to_string(rows));
  }
}

/// Calls `pair` with the index of each of `bytes` bytes of rows, and with its index in the ring's tensor.
template <typename Pair>
void for_each_ring_byte(const Ring& ring, int64_t start, int64_t bytes, const Pair& pair) {
  const int64_t in_lane = bytes / ring.lanes;
  for (int64_t i = 0; i < bytes; ++i) {
    pair(i, size_of(DType::i32) + i / in_lane * ring.lane_bytes + (start + i % in_lane) % ring.lane_bytes);
  }
}

}  // namespace

std::string RingPush::attributes() const { return fmt::format("{}x{} bytes", ring.lanes, ring.lane_bytes); }

Type RingPush::infer(Types inputs) const {
  expect_inputs(kName, inputs, 2);
  expect_rows_in_ring(kName, ring, inputs[0], inputs[1], 0);
  return inputs[0];
}

void RingPush::evaluate(Tensors inputs, Tensor& output) const {
  output = inputs[0];
  const int64_t oldest = inputs[0].data<int32_t>()[0];
  const std::string_view rows = inputs[1].bytes();
  const std::span<char> kept = output.mutable_bytes();
  for_each_ring_byte(ring, oldest, std::ssize(rows), [&](int64_t from, int64_t to) { kept[to] = rows[from]; });
  output.mutable_data<int32_t>()[0] = static_cast<int32_t>((oldest + std::ssize(rows) / ring.lanes) % ring.lane_bytes);
}

std::string RingRead::attributes() const {
  return fmt::format("{} from {} of {}x{} bytes", to_string(rows), offset, ring.lanes, ring.lane_bytes);
}

Type RingRead::infer(Types inputs) const {
  expect_inputs(kName, inputs, 1);
  expect_rows_in_ring(kName, ring, inputs[0], rows, offset);
  return rows;
}

void RingRead::evaluate(Tensors inputs, Tensor& output) const {
  const std::string_view kept = inputs[0].bytes();
  const std::span<char> read = output.mutable_bytes();
  for_each_ring_byte(ring, inputs[0].data<int32_t>()[0] + offset, std::ssize(read),
                     [&](int64_t to, int64_t from) { read[to] = kept[from]; });
}

}  // namespace firn::ops
