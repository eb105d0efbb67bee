// A custom operator that firn has no definition for. It can be listed and checked, but neither run nor compiled.
#pragma once

#include "ir/op.h"

namespace firn::custom {

struct Opaque {
  static constexpr std::string_view kName = "opaque";

  std::string name;
  int64_t version = 1;
  std::string options;        // the raw `custom_options` of a .tflite
  std::vector<Type> results;  // as the file declares them

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] std::vector<Type> infer(Types /*inputs*/) const { return results; }
  /// Throws, asking for a definition.
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
};

}  // namespace firn::custom
