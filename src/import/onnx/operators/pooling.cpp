#include <algorithm>
#include <cmath>

#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

struct PoolWindow {
  WindowAxes declared;
  WindowAxes axes;  // with the further padding that ceil_mode implies
};

PoolWindow pool_window(const Site& n, Value x) {
  const Ints kernel = n.integers("kernel_shape");
  if (kernel.empty()) throw invalid("kernel_shape is empty");
  const WindowAxes declared = padded_window(n, x, kernel);
  WindowAxes axes = declared;
  for (int64_t i = 0; i < std::ssize(axes) && n.flag("ceil_mode"); ++i) {
    ops::WindowAxis& axis = axes[i];
    const int64_t slack = x.size(i + 2) + axis.pad_before + axis.pad_after - axis.extent();
    const int64_t missing = (axis.stride - slack % axis.stride) % axis.stride;
    // The last window must start inside the image or the padding before it.
    if (slack + missing < x.size(i + 2) + axis.pad_before) axis.pad_after += missing;
  }
  return {declared, axes};
}

bool fits_pool_operator(const WindowAxes& axes) {
  return axes.size() <= 2 && std::ranges::all_of(axes, [](const ops::WindowAxis& axis) {
           return (axis.dilation == 1 || axis.size == 1) && std::max(axis.pad_before, axis.pad_after) < axis.size;
         });
}

Value pool_image(Builder& b, ops::Pool::Kind kind, Value image, WindowAxes axes) {
  for (ops::WindowAxis& axis : axes) axis.dilation = 1;
  return b.add(ops::Pool{kind, as_2d(axes)}, {image});
}

/// For each tap of the window along `axis`, the cell that it meets in each position.
Values window_taps(Builder& b, Value x, int64_t axis, const ops::WindowAxis& window, float padding) {
  const int64_t span = (window.output_size(x.size(axis)) - 1) * window.stride + 1;
  const Value padded = pad_axis(b, x, axis, window.pad_before, window.pad_after, padding);
  Values taps;
  for (int64_t tap = 0; tap < window.size; ++tap) {
    taps.push_back(ops::slice(b, padded, axis, tap * window.dilation, tap * window.dilation + span, window.stride));
  }
  return taps;
}

/// Any window's sum or maximum, one axis after the other.
Value pool_by_taps(Builder& b, ops::Binary::Kind kind, Value x, const WindowAxes& axes) {
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Values taps = window_taps(b, x, i + 2, axes[i], kind == ops::Binary::Kind::max ? -INFINITY : 0);
    x = taps.front();
    for (size_t tap = 1; tap < taps.size(); ++tap) x = ops::binary(b, kind, x, taps[tap]);
  }
  return x;
}

/// The flat position of each window's first greatest element.
Value max_positions(Site& n, Value x, const WindowAxes& axes) {
  Value positions = ops::int_constant(n.b, x.shape(), counting(0, x.type().count()), DType::i32);
  if (n.flag("storage_order")) {
    Axes mirrored = counting(0, x.rank());
    std::reverse(mirrored.begin() + 2, mirrored.end());
    const Shape transposed = ops::transpose(n.b, positions, mirrored).shape();
    positions = ops::transpose(n.b, ops::reshape(n.b, positions, transposed), mirrored);
  }
  for (int64_t i = std::ssize(axes); i-- > 0;) {
    const Values values = window_taps(n.b, x, i + 2, axes[i], -INFINITY);
    const Values places = window_taps(n.b, positions, i + 2, axes[i], -1);
    x = values.front();
    positions = places.front();
    for (size_t tap = 1; tap < values.size(); ++tap) {
      positions =
          ops::select(n.b, ops::binary(n.b, ops::Binary::Kind::greater, values[tap], x), places[tap], positions);
      x = ops::binary(n.b, ops::Binary::Kind::max, x, values[tap]);
    }
  }
  return ops::cast(n.b, positions, DType::i64);
}

Items import_max_pool(Site& n) {
  const Value x = ops::cast(n.b, n[0], DType::f32);
  const WindowAxes axes = pool_window(n, x).axes;
  const Value greatest = fits_pool_operator(axes)
                             ? from_image(n.b, pool_image(n.b, ops::Pool::Kind::max, to_image(n.b, x), axes), x.rank())
                             : pool_by_taps(n.b, ops::Binary::Kind::max, x, axes);
  Items results{{ops::cast(n.b, greatest, n[0].dtype())}};
  if (n.wants(1)) results.push_back({max_positions(n, x, axes)});
  return results;
}

Value absolute_power(Builder& b, Value x, double p) {
  if (p == 2) return ops::mul(b, x, x);
  const Value size = ops::unary(b, ops::Unary::Kind::abs, x);
  return p == 1 ? size : ops::binary(b, ops::Binary::Kind::pow, size, p);
}

Value root_of(Builder& b, Value x, double p) {
  if (p == 2) return ops::unary(b, ops::Unary::Kind::sqrt, x);
  return p == 1 ? x : ops::binary(b, ops::Binary::Kind::pow, x, 1 / p);
}

double norm_order(const Site& n) {
  if (n.integer("p", 2) < 1) throw invalid("p is {}, but must be positive", n.integer("p"));
  return static_cast<double>(n.integer("p", 2));
}

Value import_lp_pool(Site& n) {
  const Value powers = absolute_power(n.b, n[0], norm_order(n));
  return root_of(n.b, pool_by_taps(n.b, ops::Binary::Kind::add, powers, pool_window(n, n[0]).axes), norm_order(n));
}

Value import_global_lp_pool(Site& n) {
  return root_of(n.b, global_pool(n.b, ops::Reduce::Kind::sum, absolute_power(n.b, n[0], norm_order(n))),
                 norm_order(n));
}

constexpr OperatorRow kPoolingRows[] = {
    {"AveragePool", 1, "X:F",
     "auto_pad:string ceil_mode:int@10- count_include_pad:int@7- dilations:ints@19- kernel_shape:ints! pads:ints "
     "strides:ints",
     [](Site& n) { return average_pool(n, n[0]); }},
    {"GlobalAveragePool", 1, "X:F", "", [](Site& n) { return global_pool(n.b, ops::Reduce::Kind::mean, n[0]); }},
    {"GlobalLpPool", 2, "X:F", "p:int", import_global_lp_pool},
    {"GlobalMaxPool", 1, "X:F", "", [](Site& n) { return global_pool(n.b, ops::Reduce::Kind::max, n[0]); }},
    {"LpPool", 2, "X:F",
     "auto_pad:string ceil_mode:int@18- dilations:ints@18- kernel_shape:ints! p:int pads:ints strides:ints",
     import_lp_pool},
    {"MaxPool", 1, "X:M",
     "auto_pad:string ceil_mode:int@10- dilations:ints@10- kernel_shape:ints! pads:ints storage_order:int~@8- "
     "strides:ints",
     import_max_pool, "", 2},
};

}  // namespace

Value global_pool(Builder& b, ops::Reduce::Kind kind, Value x) {
  if (x.rank() < 3) throw invalid("the input has shape {}, but needs rank 3 or more", to_string(x.shape()));
  return ops::reduce(b, kind, x, counting(2, x.rank()), true);
}

Value average_pool(Site& n, Value x) {
  auto [counted, axes] = pool_window(n, x);
  // Padding that counts becomes part of the image. What ceil_mode adds never counts.
  ops::Pad zeros{Shape(x.rank()), Shape(x.rank())};
  for (size_t i = 0; i < axes.size() && n.flag("count_include_pad"); ++i) {
    zeros.before[i + 2] = counted[i].pad_before;
    zeros.after[i + 2] = counted[i].pad_after;
    axes[i].pad_before = 0;
    axes[i].pad_after -= counted[i].pad_after;
  }
  x = ops::pad(n.b, x, zeros);
  if (fits_pool_operator(axes)) {
    return from_image(n.b, pool_image(n.b, ops::Pool::Kind::average, to_image(n.b, x), axes), x.rank());
  }
  Shape plane = x.shape();
  plane[0] = plane[1] = 1;
  const Value counts = pool_by_taps(n.b, ops::Binary::Kind::add, ops::filled(n.b, plane, 1), axes);
  const Value factors = ops::div(n.b, 1.0, ops::binary(n.b, ops::Binary::Kind::max, counts, 1.0));
  return ops::mul(n.b, pool_by_taps(n.b, ops::Binary::Kind::add, x, axes), factors);
}

OperatorRows pooling_operators() { return kPoolingRows; }

}  // namespace firn::onnx_import
