// A camera stores pixels as its sensor lies, and says in an EXIF tag how to turn them.
#pragma once

#include <string_view>

namespace firn::data {

/// The steps from the stored image to the upright one, in this order.
struct Orientation {
  bool flips_rows = false;     // top and bottom
  bool flips_columns = false;  // left and right
  bool transposes = false;
};

/// Of a JPEG or PNG file. A tag that is missing or damaged leaves the image as it is, as in a viewer.
Orientation orientation_of(std::string_view file);

}  // namespace firn::data
