// TensorFlow 1's TensorArray and TensorFlow 2's TensorList. A TensorArray's contents travel in its `flow` value.
#pragma once

#include <optional>

#include "import/tensorflow/graph/dataflow.h"

namespace firn::tensorflow {

/// Which inputs hold what, in a node that reads or writes one element.
struct ListAccess {
  static constexpr size_t kIndex = 1;
  static constexpr size_t kValue = 2;

  size_t list = 0;
  bool writes = false;
};

std::optional<ListAccess> list_access(const Operation& node);

}  // namespace firn::tensorflow
