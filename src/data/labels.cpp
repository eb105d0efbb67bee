#include <algorithm>
#include <cmath>

#include "data/csv.h"
#include "data/samples.h"

namespace firn::data {

std::vector<int64_t> read_labels(const Path& path, int64_t count, Diagnostics& diagnostics) {
  const bool is_npy = MappedFile(path).bytes().starts_with("\x93NUMPY");
  const Array array = is_npy ? open_npy(path, path.string()) : open_csv(path, {}, diagnostics);
  if (array.shape.empty() || array.shape[0] != count || std::ranges::count(array.shape, 0) > 0) {
    throw error("bad-data", "the labels have shape {}, but there are {} samples", to_string(array.shape), count)
        .in(array.name)
        .help("give one class number, or one one-hot row, for each sample");
  }
  std::vector<int64_t> labels;
  for (int64_t i = 0; i < count; ++i) {
    const std::vector<float> row = array.slice(0, i).read().to_floats();
    if (row.size() > 1) {
      labels.push_back(std::ranges::max_element(row) - row.begin());
    } else if (row[0] >= 0 && row[0] == std::trunc(row[0])) {
      labels.push_back(saturate_to_int64(row[0]));
    } else {
      throw error("bad-data", "the label {} is not a class number", row[0])
          .in(array.name)
          .at(fmt::format("sample {}", i))
          .help("number the classes from 0");
    }
  }
  return labels;
}

}  // namespace firn::data
