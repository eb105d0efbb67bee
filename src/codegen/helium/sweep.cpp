#include "codegen/helium/sweep.h"

#include <algorithm>
#include <cmath>

#include "codegen/drivers/drivers.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {

bool Sweep::serves(const ops::Geometry& geometry) {
  constexpr int64_t kMostTaps = 1000;  // each has a pointer in the scratch
  return geometry.taps() <= kMostTaps && geometry.input_channels == geometry.output_channels;
}

Sweep::Sweep(const std::string& name, const SweepShape& shape, const Context& context)
    : a(name, context),
      stream(a, a.argument("const void *constants")),
      shape_(shape),
      list_(a.argument("const void *taps")),
      output_(a.argument("void *output")),
      left_(a.argument("int32_t pixels")),
      save_flash_(context.save_flash) {
  const int64_t channels = shape.geometry.input_channels;
  const int64_t lanes = shape.input.lanes();
  is_flat_ = shape.geometry.window.x.stride == 1 && lanes % channels == 0;
  is_ragged_ = channels % lanes != 0;
  if (is_flat_) {
    const Reg spare = a.take("");
    stream.word(spare, channels);
    a("muls", left_, left_, spare);
  } else {
    pixels_left_ = a.saved(left_);
  }
  // The list's own register takes a pointer too.
  const int64_t taps = shape.geometry.taps();
  if (taps <= a.free_registers() && shape.input.element_bytes == shape.input.lane_bytes && !shape.counts) {
    held_ = a.take_many("further taps", taps - 1);
    held_.insert(held_.begin(), list_);
    taps == 1 ? a("ldr", list_, at(list_)) : a("ldm", list_, list(held_));
  } else {
    offset_ = a.take("offset");
    a("movs", offset_, 0);
  }
}

Regs Sweep::working_registers() {
  if (!offset_) return {a.take("")};
  Regs regs = {a.take_number("", kLoopRegister)};
  for (const Reg& reg : a.take_many("", 4)) regs.push_back(reg);
  return regs;
}

void Sweep::cells(const Reg& to) { a("ldr", to, at(list_, 4 * shape_.geometry.taps())); }

void Sweep::run(const std::function<void()>& block) {
  const ops::Geometry& geometry = shape_.geometry;
  const int64_t lanes = shape_.input.lanes();
  const int64_t blocks = plan::round_up(geometry.input_channels, lanes) / lanes;
  const AsmOperand first_block = a.saved(stream.pointer());
  const auto pixel = [&](double rounds) {
    stream.repeat(blocks, {lanes, 0}, [&] {
      a.loop(rounds, "bgt", [&] {
        block();
        if (offset_) a("adds", offset_, offset_, shape_.input.bytes());
        if (is_flat_) a("ldr", stream.pointer(), first_block);
        a("subs", left_, left_, lanes);
      });
    });
  };
  const auto pixels = static_cast<double>(geometry.pixels());
  if (is_flat_)
    return pixel(std::ceil(pixels * static_cast<double>(geometry.input_channels) / static_cast<double>(lanes)));
  a.loop(pixels, "bgt", [&] {
    stream.word(left_, geometry.input_channels);
    pixel(static_cast<double>(blocks));
    if (is_ragged_) a("add", output_, output_, shifted(left_, "lsl", static_cast<int>(shape_.output_bytes / 2)));
    const int64_t skip = geometry.window.x.stride * geometry.input_channels - blocks * lanes;
    stream.word(left_, skip * shape_.input.element_bytes);
    const auto skip_to_next_pixel = [&] {
      for (const Reg& pointer : offset_ ? Regs{offset_} : held_) a("add", pointer, left_);
    };
    is_ragged_ || held_.size() < 2 ? skip_to_next_pixel()
                                   : a.unless("cbz", skip != 0 ? 1 : 0, skip_to_next_pixel, {left_});
    a("ldr", left_, *pixels_left_);
    a("ldr", stream.pointer(), first_block);
    a("subs", left_, left_, 1);
    a("str", left_, *pixels_left_);
  });
}

void Sweep::take_listed(const Reg& next, int64_t first, int64_t count, const TakeTaps& take) {
  const Regs pointers = a.take_many("", std::min<int64_t>(count, 2));
  int64_t fetched = 0;
  take(first, count, [&](const Reg& to, int64_t tap, bool /*done*/) {
    if (tap == fetched) {
      const bool both = tap + 1 < count;
      both ? a("ldrd", pointers[0], pointers[1], then_step(next, 8)) : a("ldr", pointers[0], then_step(next, 4));
      for (int i = 0; i < (both ? 2 : 1); ++i, ++fetched) a("add", pointers[i], offset_);
    }
    a.load(to, shape_.input, at(pointers[tap % 2]));
  });
}

void Sweep::take_taps(const TakeTaps& take) {
  const int64_t taps = shape_.geometry.taps();
  const int64_t group = shape_.group;
  if (!offset_) {
    for (int64_t first = 0; first < taps; first += group) {
      take(first, std::min(group, taps - first), [&](const Reg& to, int64_t tap, bool done) {
        a.load(to, shape_.input, then_step(held_[first + tap], done ? shape_.input.bytes() : 0));
      });
    }
    return;
  }
  const Reg next = a.take("next tap");
  a("mov", next, list_);
  const int64_t rounds = taps / group;
  stream.repeat(rounds, {0, group}, [&] { a.repeat(rounds, [&] { take_listed(next, 0, group, take); }); });
  if (taps % group != 0) take_listed(next, rounds * group, taps % group, take);
}

void Sweep::store(const Reg& results, Access access) {
  if (is_ragged_) a.mask(access, left_);
  a.store(results, access, then_step(output_, access.bytes()), is_ragged_);
}

std::optional<Kernel> Sweep::kernel(std::string name) {
  const std::optional<Code> code = a.finish();
  if (!code) return std::nullopt;
  const ops::Geometry& geometry = shape_.geometry;
  const auto& [y, x] = geometry.window;
  const int64_t size = shape_.input.element_bytes;
  const int64_t pixel = geometry.input_channels * size;
  const int64_t pixel_step = x.stride * pixel;
  const int64_t read = plan::round_up(pixel, shape_.input.bytes());
  // Thin pixels along the top and bottom still go in runs.
  constexpr int64_t kRunBytes = 64;
  const int64_t padded_run =
      geometry.is_padded_y() ? std::clamp(kRunBytes / pixel_step, int64_t{1}, geometry.output_width) : 1;
  const int64_t padding_bytes =
      geometry.is_padded() ? plan::round_up((padded_run - 1) * pixel_step + read, kVectorBytes) : 0;
  const int64_t room = geometry.input_width + x.pad_before - x.extent();
  const int64_t inner_end = room < 0 ? 0 : std::min(room / x.stride + 1, geometry.output_width);
  const uint32_t element = static_cast<uint32_t>(shape_.padding) & (UINT32_MAX >> (32 - 8 * size));
  const Bindings fields = {{"height", y.size},
                           {"width", x.size},
                           {"stride_y", y.stride},
                           {"pad_top", y.pad_before},
                           {"dilation_y", y.dilation},
                           {"input_height", geometry.input_height},
                           {"row_bytes", geometry.input_width * pixel},
                           {"tap_step", x.dilation * pixel},
                           {"first_left", -x.pad_before * pixel},
                           {"pixel_step", pixel_step},
                           {"inner_end", inner_end},
                           {"output_width", geometry.output_width},
                           {"output_bytes", geometry.output_channels * shape_.output_bytes},
                           {"padding", static_cast<int32_t>(element * (UINT32_MAX / (UINT32_MAX >> (32 - 8 * size))))},
                           {"padding_words", padding_bytes / 4},
                           {"padded_run", padded_run}};
  const bool unrolled = y.size == 3 && x.size == 3 && !save_flash_;
  Bindings macros = {{"FIRN_COUNTS", shape_.counts ? 1 : 0}};
  if (unrolled) macros.insert(macros.end(), {{"FIRN_HEIGHT", 3}, {"FIRN_WIDTH", 3}, {"FIRN_UNROLLED", 3}});
  const int64_t driver_bytes = unrolled ? 400 : 280;
  const auto define = [=, code = *code, contents = stream.contents()](Module& module) {
    Bytes bytes;
    contents({}, bytes);
    const std::string driver = module.function("helium/sweep.c", macros, driver_bytes);
    Bindings all = {{"kernel", module.function(code)}, {"constants", module.words(bytes.data())}};
    all.insert(all.end(), fields.begin(), fields.end());
    return fmt::format("{}(&{}, $in0, $ring, $out0, $first, $end, $scratch)", driver, module.object("firn_sweep", all));
  };
  constexpr int64_t kDriverStackBytes = 104;
  const int64_t edges = std::min(geometry.output_width, 1 + x.pad_before + geometry.output_width - inner_end);
  const int64_t runs = geometry.images * geometry.output_height * edges;
  return Kernel{.name = "helium " + std::move(name),
                .define = define,
                .access = rows_of(geometry),
                .write_lead = 1,
                .scratch_bytes = 4 * (geometry.taps() + 1 + y.size) + padding_bytes,
                .overread_bytes = is_ragged_ ? shape_.input.bytes() - size : 0,
                .stack_bytes = code->stack_bytes + kDriverStackBytes,
                .cycles = std::llround(code->cycles) + runs * (80 + (unrolled ? 4 : 9) * geometry.taps()),
                .call_cycles = 60 + padding_bytes / 2,
                .code_bytes = code->bytes + driver_bytes};
}

}  // namespace firn::codegen::helium
