#include "data/image.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <memory>

#include "data/orientation.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::data {
namespace {

using Pixels = std::unique_ptr<stbi_uc, void (*)(void*)>;

Diagnostic bad_image(const Path& path, std::string_view reason) {
  return error("bad-data", "cannot read the image: {}", reason)
      .in(path.string())
      .help("remove the file, or save it again as PNG or JPEG");
}

/// Channels-last bytes of the layout's size.
std::vector<stbi_uc> decode_resized(const Path& path, const std::string& file, const ImageLayout& layout) {
  // stb reads more formats, but is far less tested on them.
  if (!file.starts_with("\x89PNG") && !file.starts_with("\xFF\xD8")) throw bad_image(path, "it is not PNG or JPEG");
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  const auto channels = static_cast<int>(layout.channels);
  int width = 0;
  int height = 0;
  int present = 0;
  if (stbi_info_from_memory(bytes, size, &width, &height, &present) == 0) throw bad_image(path, "it is damaged");
  if (int64_t{width} * height * 4 > limits::kTensorBytes) throw bad_image(path, "it is too large");
  const Pixels pixels(stbi_load_from_memory(bytes, size, &width, &height, &present, channels), stbi_image_free);
  if (!pixels) throw bad_image(path, "it is damaged or cut short");

  const int64_t count = layout.height * layout.width * channels;
  if (width == layout.width && height == layout.height) return {pixels.get(), pixels.get() + count};
  std::vector<stbi_uc> resized(count);
  if (stbir_resize_uint8_generic(pixels.get(), width, height, 0, resized.data(), static_cast<int>(layout.width),
                                 static_cast<int>(layout.height), 0, channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                                 STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw bad_image(path, "it cannot be resized");
  }
  return resized;
}

}  // namespace

std::optional<ImageLayout> image_layout(const Shape& shape) {
  Shape sizes = shape;
  while (sizes.size() > 2 && sizes.front() == 1) sizes.erase(sizes.begin());
  if (element_count(sizes) == 0) return std::nullopt;
  if (sizes.size() == 2 && sizes[0] > 1) return ImageLayout{sizes[0], sizes[1]};
  if (sizes.size() != 3) return std::nullopt;
  const bool first = sizes[0] == 3;
  const bool last = sizes[2] == 1 || sizes[2] == 3;
  if (first == last) return std::nullopt;
  return first ? ImageLayout{sizes[1], sizes[2], 3, true} : ImageLayout{sizes[0], sizes[1], sizes[2]};
}

bool has_image_extension(const Path& path) {
  const std::string extension = to_lower(path.extension().string());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

Tensor read_image(const Path& path, const Shape& shape) {
  const std::optional<ImageLayout> layout = image_layout(shape);
  if (!layout) {
    throw error("bad-data", "an input of shape {} is not plainly one grey or RGB image", to_string(shape))
        .in(path.string())
        .help("prepare the samples yourself and pass them as .npy");
  }
  const std::string file = read_file(path);
  const Orientation turn = orientation_of(file);
  ImageLayout stored = *layout;
  if (turn.transposes) std::swap(stored.height, stored.width);
  const std::vector<stbi_uc> pixels = decode_resized(path, file, stored);

  const int64_t area = stored.height * stored.width;
  std::vector<float> values(pixels.size());
  for (int64_t from = 0; from < area; ++from) {
    int64_t row = turn.flips_rows ? stored.height - 1 - from / stored.width : from / stored.width;
    int64_t column = turn.flips_columns ? stored.width - 1 - from % stored.width : from % stored.width;
    if (turn.transposes) std::swap(row, column);
    const int64_t to = row * layout->width + column;
    for (int64_t channel = 0; channel < stored.channels; ++channel) {
      values[stored.channels_first ? channel * area + to : to * stored.channels + channel] =
          pixels[from * stored.channels + channel];
    }
  }
  return Tensor::from_floats(shape, values);
}

}  // namespace firn::data
