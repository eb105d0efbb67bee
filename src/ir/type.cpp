#include "ir/type.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn {
namespace {

Diagnostic tensor_too_large(const Shape& shape) {
  return error("limit", "a tensor of shape {} is over the limit of {} bytes", to_string(shape),
               with_commas(limits::kTensorBytes))
      .help("use a smaller model or input shape");
}

std::string quant_suffix(const Quant& quant) {
  if (quant.empty()) return "";
  if (quant.per_axis()) return fmt::format(" ({} scales along axis {})", quant.scales.size(), quant.axis);
  return fmt::format(" (scale {}, zero point {})", quant.scale(), quant.zero_point());
}

void validate_quant(const Type& type) {
  const Quant& quant = type.quant;
  const auto bad = [](const std::string& what) {
    return error("bad-quantization", "{}", what).help("quantize the model again from its float form");
  };
  if (quant.scales.size() != quant.zero_points.size()) {
    throw bad(fmt::format("{} scales come with {} zero points", quant.scales.size(), quant.zero_points.size()));
  }
  if (quant.per_axis() &&
      (quant.axis < 0 || quant.axis >= type.rank() || type.shape[quant.axis] != std::ssize(quant.scales))) {
    throw bad(fmt::format("{} scales do not fit axis {} of shape {}", quant.scales.size(), quant.axis,
                          to_string(type.shape)));
  }
  for (const float scale : quant.scales) {
    if (!std::isfinite(scale) || scale <= 0) throw bad(fmt::format("the scale {} is not a positive number", scale));
  }
  if (type.is_float()) return;
  const auto [least, most] = range_of(type.dtype);
  for (const int32_t zero_point : quant.zero_points) {
    if (zero_point < least || zero_point > most) {
      throw bad(fmt::format("the zero point {} is outside {}", zero_point, to_string(type.dtype)));
    }
  }
}

}  // namespace

std::string_view to_string(DType dtype) {
  static constexpr std::string_view kNames[] = {"float32", "int8", "uint8",  "int16", "int32",
                                                "int64",   "bool", "uint32", "uint64"};
  return kNames[static_cast<size_t>(dtype)];
}

int64_t size_of(DType dtype) {
  return with_storage_type(dtype, [](auto zero) { return static_cast<int64_t>(sizeof zero); });
}

std::pair<int64_t, int64_t> range_of(DType dtype) {
  if (dtype == DType::f32) throw internal_error("float32 has no integer range");
  if (dtype == DType::boolean) return {0, 1};
  if (dtype == DType::u8) return {0, 255};
  if (dtype == DType::u32) return {0, std::numeric_limits<uint32_t>::max()};
  if (dtype == DType::u64) return {0, std::numeric_limits<int64_t>::max()};  // as much of it as int64 holds
  const int64_t most = std::numeric_limits<int64_t>::max() >> (64 - 8 * size_of(dtype));
  return {-most - 1, most};
}

int64_t element_count(const Shape& shape) {
  // The other axes of an empty tensor are bounded too, so that no stride or partial product can overflow.
  int64_t nonzero = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) throw error("bad-shape", "the shape {} has a negative size", to_string(shape));
    if (size > limits::kTensorBytes / nonzero) throw tensor_too_large(shape);
    empty |= size == 0;
    nonzero *= std::max<int64_t>(size, 1);
  }
  return empty ? 0 : nonzero;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size) {
      throw error("bad-shape", "the shapes {} and {} do not broadcast", to_string(a), to_string(b))
          .help("along each axis, counted from the last, the sizes must be equal or one must be 1");
    }
  }
  return result;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw error("bad-axis", "axis {} does not exist in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

std::string to_string(const Shape& shape) { return shape.empty() ? "scalar" : join(shape, "x"); }

void validate(const Type& type) {
  if (type.rank() > limits::kRank) {
    throw error("limit", "a tensor has rank {}; the limit is {}", type.rank(), limits::kRank)
        .help("merge some of its axes");
  }
  if (type.bytes() > limits::kTensorBytes) throw tensor_too_large(type.shape);
  validate_quant(type);
}

std::string to_string(const Element& element) {
  return std::string(to_string(element.dtype)) + quant_suffix(element.quant);
}

std::string to_string(const Type& type) {
  return fmt::format("{}[{}]{}", to_string(type.dtype), join(type.shape, "x"), quant_suffix(type.quant));
}

}  // namespace firn
