// A Keras model as a tree of layers, with the differences between versions and formats taken out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/keras/config.h"
#include "ir/tensor.h"
#include "support/diagnostics.h"

namespace firn::keras {

/// One result of one call of a layer, inside a model.
struct TensorRef {
  size_t layer = 0;  // among the model's children
  size_t call = 0;
  size_t result = 0;
};

/// The arguments with which a model calls one of its layers. A shared layer is called several times.
struct CallSite {
  std::vector<Config> positional;
  Config named;
  std::vector<TensorRef> tensors;  // what the arguments of the kind `tensor` stand for
};

struct Layer {
  enum class Role {
    input,
    layer,
    operation,  // `x + 1`, keras.ops.mean(x) or tf.reduce_mean(x) in the model's code
    model,
    foreign,  // a class from outside Keras, whatever its name
  };

  Role role = Role::layer;
  std::string class_name;
  std::string name;
  Config config;
  /// A model's layers; the layer in a wrapper, or both directions of it; the cells of an RNN.
  std::vector<Layer> children;
  std::vector<CallSite> calls;
  std::vector<TensorRef> inputs;   // of a model
  std::vector<TensorRef> outputs;  // of a model

  std::vector<Tensor> weights;               // in the order in which Keras creates them
  std::optional<Diagnostic> weight_problem;  // matters only if the outputs need this layer

  [[nodiscard]] Origin origin() const { return {{name}, class_name}; }
};

/// The model that a file's configuration describes, without weights. A Sequential model becomes a Functional one.
Layer parse_model(const Config& model, bool is_keras3);

}  // namespace firn::keras
