// PNG and JPEG files as a model's input.
#pragma once

#include <optional>

#include "ir/tensor.h"
#include "support/file.h"

namespace firn::data {

struct ImageLayout {
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;  // 1 for grey, 3 for RGB
  bool channels_first = false;
};

/// How a tensor of this shape holds one image; nothing if it does not, or could do so in two ways.
std::optional<ImageLayout> image_layout(const Shape& shape);

/// Whether the name ends as that of an image which read_image() takes.
bool has_image_extension(const Path& path);

/// The pixels, 0 to 255 as float32, upright, resized and converted to fill `shape`.
Tensor read_image(const Path& path, const Shape& shape);

}  // namespace firn::data
