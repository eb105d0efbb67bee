#include "codegen/helium/patches.h"

#include <algorithm>
#include <utility>

#include "plan/allocator.h"

namespace firn::codegen::helium {
namespace {

constexpr int64_t kMostUnrolledRows = 3;
constexpr int64_t kMostCopies = 12;  // of vectors, written out for one pixel

int64_t runs_in_row(const Product& layer) {
  return layer.window.x.dilation == 1 && layer.groups == 1 ? 1 : layer.window.x.size;
}

int64_t run_bytes(const Product& layer) {
  return layer.depth() / layer.window.y.size / runs_in_row(layer) * size_of(layer.input);
}

int64_t vectors_in(int64_t bytes) { return plan::round_up(bytes, kVectorBytes) / kVectorBytes; }

/// Compares with any constant.
void compare_with(Mve& a, const Reg& x, int64_t value) {
  if (Thumb2::is_immediate(value) || Thumb2::is_immediate(-value)) return a("cmp", x, value);
  const Reg constant = a.take("");
  a.constant(constant, value);
  a("cmp", x, constant);
}

}  // namespace

bool Patches::serves(const Product& layer) {
  constexpr int64_t kMostRows = 64;
  return layer.window.y.size <= kMostRows;
}

int64_t Patches::pitch(const Product& layer) {
  const int64_t run = run_bytes(layer);
  return plan::round_up(layer.depth() * size_of(layer.input) - run + plan::round_up(run, kVectorBytes), 4);
}

Patches::Patches(Mve& a, const Product& layer, const Reg& scratch, const Reg& input)
    : a_(a),
      layer_(layer),
      pixel_(layer.input_channels * size_of(layer.input)),
      row_(layer.input_width * pixel_),
      step_(layer.window.x.stride * pixel_),
      runs_(runs_in_row(layer)),
      run_(run_bytes(layer)),
      ring_(a.stack_argument("uint32_t ring")),
      top_(a.stack_argument("int32_t first")),
      left_(a.stack_argument("int32_t end")),
      limit_(a.local()),
      scratch_(a.saved(scratch)),
      input_(a.saved(input)) {
  for (int64_t i = 0; i < layer.window.y.size; ++i) rows_.push_back(a.local());
  const Reg first = a.take("first");
  const Reg factor = a.take("");
  a("ldrd", first, scratch, top_);
  a("subs", scratch, scratch, first);
  a.constant(factor, layer.output_width);
  a("muls", scratch, scratch, factor);
  // The state is that at the end of the row before.
  a.constant(factor, layer.window.y.stride);
  a("muls", first, first, factor);
  a.add(first, first, -layer.window.y.pad_before - layer.window.y.stride);
  a.constant(factor, layer.output_width * step_ - layer.window.x.pad_before * pixel_);
  a("strd", first, factor, top_);
}

void Patches::over_row_list(const std::function<void(const Reg&)>& body) {
  const Reg next = a_.take("");
  const Reg end = a_.take("");
  a_("add", next, keyword("sp"), rows_[0].value);
  a_.add(end, next, 4 * std::ssize(rows_));
  a_.loop(static_cast<double>(rows_.size()), "bne", [&] {
    body(next);
    a_("cmp", next, end);
  });
}

void Patches::next_row(const Reg& left) {
  const Reg y = a_.take("y");
  const Reg ring = a_.take("ring");
  const Reg row = a_.take("row");
  const Reg input = a_.take("input");
  const Reg row_bytes = a_.take("row bytes");
  const ops::WindowAxis& down = layer_.window.y;
  a_("ldrd", ring, y, ring_);
  a_.add(y, y, down.stride);
  a_("str", y, top_);
  a_("ldr", input, input_);
  a_.constant(row_bytes, row_);
  // `left` serves for the limit.
  a_.constant(left, std::max<int64_t>(0, row_ - (layer_.window.x.extent() - 1) * pixel_));
  const auto find_row = [&](const AsmOperand& place) {
    a_("udiv", row, y, ring);
    a_("mls", row, row, ring, y);
    a_("mla", row, row, row_bytes, input);
    if (layer_.is_padded_y()) {
      compare_with(a_, y, layer_.input_height);
      a_("itt hs");
      a_("movhs", row, 0);
      a_("movhs", left, 0);
    }
    a_("str", row, place);
    if (down.size > 1) a_.add(y, y, down.dilation);
  };
  if (down.size <= kMostUnrolledRows) {
    for (const AsmOperand& place : rows_) find_row(place);
  } else {
    over_row_list([&](const Reg& next) { find_row(then_step(next, 4)); });
  }
  a_("str", left, limit_);
  a_.constant(left, -layer_.window.x.pad_before * pixel_);
}

void Patches::for_rows(const Reg& to, bool unrolled, const std::function<void(const Reg&, int64_t)>& body) {
  const Reg row = a_.take("row");
  const int64_t height = layer_.window.y.size;
  if (unrolled || height == 1) {
    for (int64_t i = 0; i < height; ++i) {
      a_("ldr", row, rows_[i]);
      body(row, i * runs_ * run_);
    }
    return;
  }
  over_row_list([&](const Reg& next) {
    a_("ldr", row, then_step(next, 4));
    body(row, 0);
    a_.add(to, to, runs_ * run_);
  });
  a_.add(to, to, -height * runs_ * run_);
}

void Patches::copy_run(const Reg& from, const Reg& to, int64_t from_offset, int64_t to_offset) {
  const int64_t last = (vectors_in(run_) - 1) * kVectorBytes;
  const auto near = [&](const Reg& pointer, int64_t& offset, Access access) {
    if (offset + last <= access.reach()) return pointer;
    Reg moved = a_.take("");
    const int64_t middle = last / 2 / kVectorBytes * kVectorBytes;
    a_.add(moved, pointer, std::exchange(offset, -middle) + middle);
    return moved;
  };
  // The scratch is aligned, and words reach further.
  const Access target{run_ % 4 == 0 ? 4 : 1};
  const Reg source = near(from, from_offset, {});
  const Reg destination = near(to, to_offset, target);
  const Reg bytes = a_.vector("");
  for (int64_t done = 0; done <= last; done += kVectorBytes) {
    a_.load(bytes, {}, at(source, from_offset + done));
    a_.store(bytes, target, at(destination, to_offset + done));
  }
}

void Patches::copy_inside(const Reg& patch, const Reg& left, int64_t count) {
  const bool unrolled = layer_.window.y.size * runs_ * vectors_in(run_) <= kMostCopies;
  for_rows(patch, unrolled, [&](const Reg& row, int64_t to_offset) {
    a_("add", row, left);
    for (int64_t pixel = 0; pixel < count; ++pixel) {
      for (int64_t run = 0; run < runs_; ++run) {
        copy_run(row, patch, pixel * step_ + run * layer_.window.x.dilation * pixel_,
                 pixel * pitch(layer_) + to_offset + run * run_);
      }
    }
  });
}

void Patches::copy_anywhere(const Reg& patch, const Reg& left) {
  const Reg lr = a_.take_number("", kLoopRegister);
  const Reg bytes = a_.vector("");
  const int64_t depth = layer_.depth() * size_of(layer_.input);
  const Reg to = a_.take("to");
  if (layer_.is_padded()) {
    a_("ldr", to, limit_);
    a_("cmp", left, to);
    a_.unless("blo", 0.5, [&] {
      a_.fill(bytes, size_of(layer_.input), layer_.input_zero);
      a_("mov", to, patch);
      a_.constant(lr, vectors_in(depth));
      a_.repeat(lr, static_cast<double>(vectors_in(depth)), [&] { a_.store(bytes, {}, then_step(to, kVectorBytes)); });
    });
  }
  const Reg start = a_.take("start");
  const Reg count = a_.take("count");
  const auto copy_rows = [&] {
    for_rows(to, false, [&](const Reg& row, int64_t /*to_offset*/) {
      const auto copy = [&] {
        const Reg next = a_.take("");
        a_("add", row, start);
        a_("mov", next, to);
        a_("mov", lr, count);
        a_.for_lanes(lr, {}, static_cast<double>(vectors_in(run_)), [&] {
          a_.load(bytes, {}, then_step(row, kVectorBytes));
          a_.store(bytes, {}, then_step(next, kVectorBytes));
        });
      };
      if (!layer_.is_padded_y()) return copy();
      a_("cmp", row, 0);
      a_.unless("beq", 1, copy);
    });
  };
  const auto copy_clipped = [&] {
    if (!layer_.is_padded_x()) {
      a_("mov", start, left);
      a_.constant(count, run_);
      a_("mov", to, patch);
      return copy_rows();
    }
    a_("bic", start, left, shifted(left, "asr", 31));
    a_.add(count, left, run_);
    a_.constant(to, row_);
    a_("cmp", count, to);
    a_("it gt");
    a_("movgt", count, to);
    a_("subs", to, start, left);
    a_("add", to, patch);
    a_("subs", count, count, start);
    a_.unless("ble", 1, copy_rows);
  };
  if (runs_ == 1) return copy_clipped();

  const int64_t apart = layer_.window.x.dilation * pixel_;
  const AsmOperand runs_left = a_.local();
  a_.constant(count, runs_);
  a_.loop(static_cast<double>(runs_), "bgt", [&] {
    a_("str", count, runs_left);
    copy_clipped();
    a_.add(left, left, apart);
    a_.add(patch, patch, run_);
    a_("ldr", count, runs_left);
    a_("subs", count, count, 1);
  });
  a_.add(left, left, -runs_ * apart);
  a_.add(patch, patch, -runs_ * run_);
}

void Patches::copy_column(const Reg& patch, const Reg& left) {
  if (!layer_.is_padded_y()) return copy_inside(patch, left, 1);
  const double at_ends =
      std::min(1.0, static_cast<double>(layer_.window.y.extent()) / static_cast<double>(layer_.input_height));
  const Assembler::Label done = a_.label();
  Reg limit = a_.take("");
  a_("ldr", limit, limit_);
  a_("cmp", limit, 0);
  limit = {};
  a_.unless("beq", 1 - at_ends, [&] {
    copy_inside(patch, left, 1);
    a_.branch("b", done, 1);
  });
  a_.times(at_ends, [&] { copy_anywhere(patch, left); });
  a_.place(done);
}

void Patches::gather(const Reg& patch, int64_t count) {
  const Reg left = a_.take("left");
  const ops::WindowAxis& across = layer_.window.x;
  const int64_t inner_pixels = (layer_.input_width - across.extent() + 1) / across.stride;
  const int64_t width = layer_.output_width;
  const int64_t row_end = width * step_ - across.pad_before * pixel_;
  // Most tiles take the short way, where the image is wide and a run is short.
  const bool has_short_runs = runs_ * vectors_in(run_) <= kMostCopies;
  const bool has_short_way = has_short_runs && inner_pixels > count && row_end > count * step_;
  const double share =
      has_short_way ? std::max(0.05, 1 - static_cast<double>(inner_pixels - count + 1) / static_cast<double>(width))
                    : 1;
  const Assembler::Label done = a_.label();
  const Assembler::Label long_way = a_.label();
  a_("ldr", left, left_);
  a_("ldr", patch, scratch_);
  if (has_short_way) {
    Reg limit = a_.take("");
    a_("ldr", limit, limit_);
    a_("subs", limit, limit, left);
    compare_with(a_, limit, (count - 1) * step_);
    limit = {};
    a_.branch("ble", long_way, share);
    // Unsigned, this also stops a window that starts left of the image.
    compare_with(a_, left, row_end - (count - 1) * step_);
    a_.branch("bhs", long_way, 0);
    a_.times(1 - share, [&] {
      copy_inside(patch, left, count);
      a_.add(left, left, count * step_);
      a_.branch("b", done, 1);
    });
    a_.place(long_way);
  }
  const auto gather_one = [&] {
    compare_with(a_, left, row_end);
    a_.unless("bne", std::min(1.0, 1 / (share * static_cast<double>(width))), [&] { next_row(left); });
    has_short_runs&& width == 1 && !layer_.is_padded_x() ? copy_column(patch, left) : copy_anywhere(patch, left);
    a_.add(left, left, step_);
  };
  a_.times(share, [&] {
    if (count == 1) return gather_one();
    a_.loop(static_cast<double>(count), "bne", [&] {
      gather_one();
      a_.add(patch, patch, pitch(layer_));
      const Reg first = a_.take("");
      a_("ldr", first, scratch_);
      a_("subs", first, patch, first);
      compare_with(a_, first, count * pitch(layer_));
    });
    a_("ldr", patch, scratch_);
  });
  a_.place(done);
  a_("str", left, left_);
}

}  // namespace firn::codegen::helium
