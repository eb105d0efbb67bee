// What the converters of several kinds of layer have in common.
#pragma once

#include "import/keras/layers/table.h"
#include "ops/compose.h"
#include "ops/composite/attention.h"
#include "ops/composite/functions.h"
#include "ops/spatial.h"

namespace firn::keras {

using BinaryKind = ops::Binary::Kind;
using UnaryKind = ops::Unary::Kind;
using FunctionKind = ops::Function::Kind;
using ReduceKind = ops::Reduce::Kind;

/// Applies the function that an option such as "activation" names; null is the identity.
Value activate(Builder& b, const Config& function, Value x, bool is_keras3);
/// Applies the layer's "activation".
Value activate(Call& call, Value x);
/// The general form of Keras's ReLU, from the options max_value, negative_slope and threshold.
Value general_relu(Call& call, Value x);

/// `x` where `mask` is true, else `fill`. The mask has the leading axes of `x`, and is optional.
Value where_unmasked(Builder& b, Value mask, Value x, double fill);
/// Either mask may be left out.
Value both_masks(Builder& b, Value first, Value second);

/// x / sqrt(max(sum of squares, least_square)).
Value l2_normalized(Builder& b, Value x, const Axes& axes, double least_square);
/// Non-negative and ascending.
Axes sorted_axes(const Axes& axes, int64_t rank);

bool is_channels_first(Call& call);
/// Whether the option "padding" is "same". Throws unless it is that or "valid".
bool pads_to_same_size(Call& call);
/// Without padding. Throws unless all three are positive.
ops::WindowAxis window_axis(int64_t size, int64_t stride, int64_t dilation);
/// With the options "strides", "dilation_rate" and "padding", over an input whose channels are last.
ops::WindowAxes window_axes(Call& call, const Shape& input, const Shape& size, const Shape& usual_strides);
/// The option "groups" of a convolution that reads so many channels.
int64_t group_count(Call& call, int64_t channels);
/// The number of spatial axes, from a class name such as "Conv2DTranspose".
int64_t spatial_rank(const Call& call);

}  // namespace firn::keras
