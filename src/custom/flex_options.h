// Attributes as the `custom_options` of a .tflite: a FlexBuffer map.
#pragma once

#include "custom/call.h"

namespace firn::custom {

/// Has every attribute, defaults included, because hand-written TFLM kernels often read the map by position.
std::string encode_options(const Call& call);

/// No bytes are no attributes. Throws on anything but a map of numbers, flags, strings and lists of numbers.
NamedAttributes decode_options(std::string_view bytes);

}  // namespace firn::custom
