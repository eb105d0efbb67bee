#include "codegen/scalar/patches.h"

#include <utility>

namespace firn::codegen::scalar {
namespace {

/// Packs the elements before `ends`, one pointer for each pixel. `index` starts at minus their bytes.
void pack_run(Machine& m, const Product& layer, Cursor& patches, const Regs& ends, const Reg& index, int64_t count) {
  const Width width = Width::of(layer.input);
  m.repeat_until({index}, {}, count, [&] {
    const Regs words = m.assembler().take_many("", 2);
    m.load_indexed(width, words[1], ends.back(), index);
    m.load_indexed(width, words[0], ends.front(), index);
    if (ends.size() == 3) {
      const Reg middle = m.take();
      m.load_indexed(width, middle, ends[1], index);
      m.shift(Shift::left, words[1], words[1], Tile::kLaneShift);
      m.add(words[1], words[1], middle);
      m.shift(Shift::left, middle, middle, Tile::kLaneShift);
      m.add(words[0], words[0], middle);
    }
    m.store_words(words, patches);
    m.settle(patches);
    m.add(index, width.bytes);
  });
}

void negate(Machine& m, const Reg& to, const Reg& from) {
  m.clear({to});
  m.subtract(to, to, from);
}

/// The words of a firn_scalar_segment.
enum SegmentWord : uint8_t { kRunBytes, kSkipBytes, kListBytes, kZerosEnd, kLists, kEnds = kLists + 3 };

}  // namespace

std::optional<Code> pixel_packer(const Product& layer, const Tile& tile, const Context& context) {
  const std::unique_ptr<Machine> machine = tile.core->start("pack", context);
  Machine& m = *machine;
  Cursor patches{m.assembler().argument("int32_t *patches")};
  Regs ends = {m.assembler().argument("const void *input")};
  Reg bytes = m.assembler().argument("int32_t bytes");
  Reg pixels = m.assembler().argument("int32_t pixels");
  m.add(ends[0], ends[0], bytes);
  // A pixel that is missing repeats the one before it.
  for (int64_t pixel = 1; pixel < tile.pixels; ++pixel) {
    const Reg end = m.take("next pixel");
    m.move(end, ends.back());
    m.add(pixels, pixel == 1 ? -2 : -1);
    m.unless(Test::less, pixels, {}, 1, [&] { m.add(end, end, bytes); });
    ends.push_back(end);
  }
  const Reg index = std::exchange(pixels, {});
  negate(m, index, std::exchange(bytes, {}));
  pack_run(m, layer, patches, ends, index, layer.depth());
  return m.assembler().finish();
}

std::optional<Code> window_packer(const Product& layer, const Tile& tile, int64_t run, const Context& context) {
  const std::unique_ptr<Machine> machine = tile.core->start("gather", context);
  Machine& m = *machine;
  Cursor patches{m.assembler().argument("int32_t *patches")};
  Reg argument = m.assembler().argument("const void *segment");
  const Kept kept_segment = m.keep("segment", argument);
  m.load(kWord, argument, argument, 4 * kListBytes);
  const Kept end = m.keep("end of the lists", argument);
  m.clear({argument});
  const Kept kept_row = m.keep("place in the lists", std::exchange(argument, {}));
  m.repeat_until(kept_row, end, layer.window.y.size, [&] {
    const Regs ends = m.assembler().take_many("pixels", tile.pixels);
    const Reg index = m.take("index");
    {
      const Reg segment = m.fetch(kept_segment);
      const Reg row = m.fetch(kept_row);
      const Reg word = m.take();
      for (int64_t pixel = 0; pixel < tile.pixels; ++pixel) {
        m.load(kWord, word, segment, 4 * (kLists + pixel));
        m.load_indexed(kWord, word, word, row);
        m.load(kWord, ends[pixel], segment, 4 * (kEnds + pixel));
        m.add(ends[pixel], ends[pixel], word);
        m.unless(Test::unequal, word, {}, 0.1, [&] { m.load(kWord, ends[pixel], segment, 4 * kZerosEnd); });
      }
      m.add(row, 4);
      m.put(kept_row, row);
      m.load(kWord, word, segment, 4 * kRunBytes);
      negate(m, index, word);
    }
    pack_run(m, layer, patches, ends, index, run);
    m.load(kWord, index, m.fetch(kept_segment), 4 * kSkipBytes);
    m.add(patches.base, patches.base, index);
  });
  return m.assembler().finish();
}

}  // namespace firn::codegen::scalar
