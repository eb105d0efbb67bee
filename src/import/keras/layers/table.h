// The layers and operations that firn knows. To add one, write its function and a row in the table of its file.
#pragma once

#include <span>

#include "import/keras/call.h"

namespace firn::keras {

struct WeightCount {
  size_t trainable = 0;
  size_t statistics = 0;  // after those, and never trained
};

enum class Masking {
  own,    // the results have the masks that the converter gives them, by default none
  keeps,  // the result has the input's mask
};

struct LayerKind {
  std::string_view names;  // the classes, with spaces between
  Signals (*convert)(Call&) = nullptr;
  Masking masking = Masking::own;
  /// Needed to share out the one list that an .h5 file has for a whole nested model. Null for no weights.
  WeightCount (*weights)(const Config&) = nullptr;
};

std::span<const LayerKind> activation_layers();
std::span<const LayerKind> attention_layers();
std::span<const LayerKind> audio_layers();
std::span<const LayerKind> core_layers();
std::span<const LayerKind> hgq_layers();
std::span<const LayerKind> image_layers();
std::span<const LayerKind> merging_layers();
std::span<const LayerKind> normalization_layers();
std::span<const LayerKind> optimized_layers();
std::span<const LayerKind> qkeras_layers();
std::span<const LayerKind> recurrent_layers();
std::span<const LayerKind> reshaping_layers();
std::span<const LayerKind> spatial_layers();
std::span<const LayerKind> volume_layers();
// These go by operation_name().
std::span<const LayerKind> arithmetic_operations();
std::span<const LayerKind> array_operations();
std::span<const LayerKind> image_operations();
std::span<const LayerKind> audio_operations();

/// The row for `layer`, or null.
const LayerKind* find_kind(const Layer& layer);
/// Of the layer itself, without its children.
WeightCount weight_count(const Layer& layer);

/// One spelling for both generations: "expanddims" for tf.expand_dims and for Keras 3's ExpandDims.
std::string operation_name(const Layer& layer);

/// `Kernels` weights, and `Biases` more if "use_bias" is set.
template <size_t Kernels, size_t Biases = 1>
WeightCount kernels_and_bias(const Config& config) {
  return {Kernels + (config["use_bias"].flag_or(true) ? Biases : 0)};
}

}  // namespace firn::keras
