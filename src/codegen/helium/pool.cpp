// Pools in int8, int16 and float32.
#include "ops/pool.h"

#include <bit>
#include <cmath>

#include "codegen/helium/epilogue.h"
#include "codegen/helium/helium.h"
#include "codegen/helium/sweep.h"

namespace firn::codegen::helium {
namespace {

/// Also for floats.
void clamp_pooled(Mve& a, const Reg& x, int64_t lane_bytes, const ops::Pool& pool, const Type& type) {
  if (type.is_float()) return clamp_floats(a, {x}, ops::real_bounds(pool.activation));
  clamp_integers(a, x, lane_bytes, type.dtype, ops::stored_bounds(pool.activation, type));
}

/// From the count of cells to what their sum is multiplied by. The integer is a little more than 2^31 / count, so that
/// ties round away from zero.
void to_reciprocal(Mve& a, const Reg& count, bool is_float) {
  if (is_float) {
    const Regs floats = a.take_many("", 2, Thumb2::kFloats);
    a("vmov", floats[0], count);
    a("vcvt.f32.s32", floats[0], floats[0]);
    a("vmov.f32", floats[1], keyword("#1.0"));
    a("vdiv.f32", floats[0], floats[1], floats[0]);
    return a("vmov", count, floats[0]);
  }
  const Reg whole = a.take("");
  a.constant(whole, INT32_MIN);
  a("udiv", count, whole, count);
  a("adds", count, count, 1);
  for (int i = 0; i < 2; ++i) a("sub", count, count, shifted(count, "lsr", 31));
}

}  // namespace

std::optional<Kernel> select_pool(const Node& node, const Context& context) {
  const auto* pool = node.op.as<ops::Pool>();
  if (pool == nullptr) return std::nullopt;
  const Type& type = node.output().type();
  const bool averages = pool->kind == ops::Pool::Kind::average;
  const int64_t size = size_of(type.dtype);
  const ops::Geometry geometry = ops::Geometry::of(node.inputs[0].shape(), type.shape, pool->window).turned();
  if (!(type.is_float() || type.dtype == DType::i8 || type.dtype == DType::i16) || !Sweep::serves(geometry) ||
      !(averages || pool->kind == ops::Pool::Kind::max) || type.count() == 0) {
    return std::nullopt;
  }
  if (averages && !divides_by_reciprocal(type, geometry.taps(), context)) return std::nullopt;
  const auto least =
      static_cast<int32_t>(type.is_float() ? std::bit_cast<int32_t>(-INFINITY) : range_of(type.dtype).first);
  const Access access{size, averages ? 4 : size};
  const int32_t padding = averages ? 0 : least;
  Sweep sweep("pool", {geometry, access, size, padding, 4, averages}, context);
  Mve& a = sweep.a;
  const Reg factor = averages ? a.take_number("factor", 12) : nullptr;
  if (averages) {
    sweep.cells(factor);
    to_reciprocal(a, factor, type.is_float());
  }
  const std::string combine = type.is_float() ? (averages ? "vadd.f32" : "vmaxnm.f32")
                                              : sized(averages ? "vadd.i" : "vmax.s", access.lane_bytes);
  sweep.run([&] {
    const Reg result = a.vector("result");
    a.fill(result, access.lane_bytes, padding);
    sweep.take_taps([&](int64_t /*first*/, int64_t count, const Sweep::LoadTap& load) {
      const Reg x = a.vector("");
      for (int64_t tap = 0; tap < count; ++tap) {
        load(x, tap, true);
        a(combine, result, result, x);
      }
    });
    if (averages) a(type.is_float() ? "vmul.f32" : "vqrdmulh.s32", result, result, factor);
    clamp_pooled(a, result, access.lane_bytes, *pool, type);
    sweep.store(result, access);
  });
  return sweep.kernel(averages ? "average pool" : "max pool");
}

}  // namespace firn::codegen::helium
