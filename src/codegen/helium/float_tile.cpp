// Float convolutions and dense layers. The lanes are channels, and each input multiplies them from a core register.
#include "codegen/helium/products.h"

namespace firn::codegen::helium {

std::optional<Kernel> float_tile(const Layer& layer, TileShape shape, const Context& context) {
  Tiles tiles("float", layer, shape, context);
  Mve& a = tiles.a;
  Weights weights(a, *tiles.stream, layer, 4, true);
  std::vector<Regs> sums(shape.channels / 4);  // by four channels, and pixel

  // One input or two, of each pixel.
  const auto multiply = [&](int64_t index, int64_t count) {
    std::vector<Regs> x;
    for (const Reg& input : tiles.inputs) {
      const Regs& values = x.emplace_back(a.take_many("", count));
      count == 1 ? a("ldr", values[0], then_step(input, 4)) : a("ldrd", values[0], values[1], then_step(input, 8));
    }
    const Reg w = a.vector("");
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t part = 0; part < std::ssize(sums); ++part) {
        weights.load(w, {4 * part, index + i}, {1, 0}, 4);
        for (int64_t pixel = 0; pixel < shape.pixels; ++pixel) a("vfma.f32", sums[part][pixel], w, x[pixel][i]);
      }
    }
  };
  const auto multiply_range = [&](int64_t first, int64_t end) {
    for (int64_t index = first; index < end; index += 2) multiply(index, std::min<int64_t>(2, end - index));
  };

  tiles.run([] {},
            [&] {
              for (int64_t part = 0; part < std::ssize(sums); ++part) {
                sums[part] = a.vectors("sums", shape.pixels);
                tiles.epilogue->start(sums[part], {4 * part});
              }
              const int64_t unrolled = context.save_flash ? 2 : 4;
              const int64_t rounds = layer->depth() / unrolled;
              tiles.stream->repeat(rounds, {0, unrolled},
                                   [&] { a.repeat(rounds, [&] { multiply_range(0, unrolled); }); });
              multiply_range(rounds * unrolled, layer->depth());
              for (const Reg& input : tiles.inputs) a.add(input, input, -4 * layer->depth());
              for (int64_t part = 0; part < std::ssize(sums); ++part) {
                tiles.epilogue->rescale(sums[part], {4 * part});
                for (int64_t pixel = 0; pixel < shape.pixels; ++pixel)
                  tiles.store(sums[part][pixel], {4}, pixel, 4 * part);
              }
            });
  return tiles.kernel();
}

}  // namespace firn::codegen::helium
