// Collects the tensors and operators of a .tflite file.
#pragma once

#include <functional>
#include <unordered_map>

#include "formats/tflite/model.h"
#include "ir/tensor.h"

namespace firn::tflm {

using TensorIndices = std::vector<int32_t>;

class ModelBuilder {
 public:
  ModelBuilder() { model_.subgraphs.push_back({.name = "main"}); }

  /// The source of the operators added from now on.
  void set_origin(Origin origin) { origin_ = std::move(origin); }
  /// What `fill` adds goes into a new subgraph, whose index is returned.
  int32_t add_subgraph(std::string name, const std::function<void()>& fill);
  tflite::Subgraph& subgraph() { return model_.subgraphs[current_]; }

  int32_t tensor(const Type& type, std::string name = "");
  int32_t resource();
  /// Equal constants are one tensor, and equal bytes one buffer.
  int32_t constant(const Tensor& data);
  /// An int8 constant of four bits, two values to a byte.
  int32_t int4_constant(const Tensor& data);
  int32_t int32_constant(Shape shape, const std::vector<int64_t>& values);
  int32_t int32_list(const std::vector<int64_t>& values) { return int32_constant({std::ssize(values)}, values); }

  tflite::Operator& add(tflite::Builtin code, TensorIndices inputs, TensorIndices outputs,
                        const tflite::Options& options = {});
  void add_reshape(int32_t input, int32_t output);

  /// Sets the operators' versions. The builder is spent afterwards.
  tflite::Model finish();

 private:
  size_t buffer(std::string_view bytes);
  int32_t constant(tflite::TensorInfo wanted, std::string_view bytes);

  tflite::Model model_;
  size_t current_ = 0;
  Origin origin_;
  std::unordered_multimap<size_t, size_t> buffers_;     // by a hash of the bytes
  std::unordered_multimap<size_t, int32_t> constants_;  // of this subgraph, by buffer
};

}  // namespace firn::tflm
