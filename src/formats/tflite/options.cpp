#include "formats/tflite/options.h"

#include <algorithm>

namespace firn::tflite {
namespace {

std::vector<OptionsLayout> make_layouts() {
  using enum Builtin;
  using O = Options;
  using T = OptionsTable;
  constexpr std::monostate kRetired;
  constexpr std::monostate kHybridRounding;  // firn computes hybrid layers in float
  constexpr ByteField kBiasType{&O::bias_type};
  constexpr ByteField kPadding{&O::padding};
  constexpr ByteField kActivation{&O::activation};
  return {
      {{CONV_2D},
       T::conv,
       {kPadding, &O::stride_x, &O::stride_y, kActivation, &O::dilation_x, &O::dilation_y, kBiasType}},
      {{DEPTHWISE_CONV_2D},
       T::depthwise_conv,
       {kPadding, &O::stride_x, &O::stride_y, &O::depth_multiplier, kActivation, &O::dilation_x, &O::dilation_y}},
      {{AVERAGE_POOL_2D, MAX_POOL_2D, L2_POOL_2D},
       T::pool,
       {kPadding, &O::stride_x, &O::stride_y, &O::size_x, &O::size_y, kActivation}},
      {{SVDF}, T::svdf, {&O::filters_per_unit, kActivation}},
      {{RNN}, T::rnn, {kActivation}},
      {{FULLY_CONNECTED},
       T::fully_connected,
       {kActivation, ByteField{&O::shuffled_weights}, ByteField{&O::keep_axes}, kHybridRounding, kBiasType}},
      {{SOFTMAX}, T::softmax, {&O::beta}},
      {{CONCATENATION}, T::concatenation, {&O::axis, kActivation}},
      {{ADD}, T::add, {kActivation, ByteField{&O::power_of_two_scales}}},
      {{L2_NORMALIZATION}, T::l2_norm, {kActivation}},
      {{LOCAL_RESPONSE_NORMALIZATION}, T::local_response_norm, {&O::radius, &O::bias, &O::alpha, &O::beta}},
      {{RESIZE_BILINEAR},
       T::resize_bilinear,
       {kRetired, kRetired, ByteField{&O::align_corners}, ByteField{&O::half_pixel}}},
      {{RESHAPE}, T::reshape, {&O::shape}},
      {{SPACE_TO_DEPTH}, T::space_to_depth, {&O::block_size}},
      {{MUL}, T::mul, {kActivation}},
      {{GATHER}, T::gather, {&O::axis, &O::batch_axes}},
      {{MEAN, SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_ANY, REDUCE_ALL},
       T::reducer,
       {ByteField{&O::keep_axes}}},
      {{SUB}, T::sub, {kActivation, ByteField{&O::power_of_two_scales}}},
      {{DIV}, T::div, {kActivation}},
      {{SQUEEZE}, T::squeeze, {&O::axes}},
      {{UNIDIRECTIONAL_SEQUENCE_RNN}, T::sequence_rnn, {ByteField{&O::time_major}, kActivation}},
      {{STRIDED_SLICE},
       T::strided_slice,
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_mask,
        ByteField{&O::end_is_offset}}},
      {{SPLIT}, T::split, {&O::parts}},
      {{ARG_MAX}, T::arg_max, {ByteField{&O::result_type}}},
      {{TRANSPOSE_CONV}, T::transpose_conv, {kPadding, &O::stride_x, &O::stride_y, kActivation}},
      {{ARG_MIN}, T::arg_min, {ByteField{&O::result_type}}},
      {{FAKE_QUANT}, T::fake_quant, {&O::low, &O::high, &O::bits, ByteField{&O::narrow_range}}},
      {{PACK}, T::pack, {&O::parts, &O::axis}},
      {{ONE_HOT}, T::one_hot, {&O::axis}},
      {{UNPACK}, T::unpack, {&O::parts, &O::axis}},
      {{UNIDIRECTIONAL_SEQUENCE_LSTM},
       T::sequence_lstm,
       {kActivation, &O::cell_clip, &O::projection_clip, ByteField{&O::time_major}, kHybridRounding,
        ByteField{&O::diagonal_weights}}},
      {{RESIZE_NEAREST_NEIGHBOR}, T::resize_nearest, {ByteField{&O::align_corners}, ByteField{&O::half_pixel}}},
      {{LEAKY_RELU}, T::leaky_relu, {&O::alpha}},
      {{MIRROR_PAD}, T::mirror_pad, {ByteField{&O::symmetric}}},
      {{SPLIT_V}, T::split_v, {&O::parts}},
      {{REVERSE_SEQUENCE}, T::reverse_sequence, {&O::axis, &O::batch_axes}},
      {{IF}, T::branch, {&O::subgraph, &O::second_subgraph}},
      {{WHILE}, T::loop, {&O::subgraph, &O::second_subgraph}},
      {{DEPTH_TO_SPACE}, T::depth_to_space, {&O::block_size}},
      {{BATCH_MATMUL}, T::batch_matmul, {ByteField{&O::transpose_a}, ByteField{&O::transpose_b}}},
      {{CUMSUM}, T::cumsum, {ByteField{&O::exclusive}, ByteField{&O::reverse}}},
      {{CALL_ONCE}, T::call_once, {&O::subgraph}},
      {{VAR_HANDLE}, T::var_handle, {&O::container, &O::variable}},
      {{GELU}, T::gelu, {ByteField{&O::approximate}}},
  };
}

}  // namespace

const OptionsLayout* options_layout(Builtin code) {
  static const std::vector<OptionsLayout> layouts = make_layouts();
  for (const OptionsLayout& layout : layouts) {
    if (std::ranges::find(layout.operators, code) != layout.operators.end()) return &layout;
  }
  return nullptr;
}

}  // namespace firn::tflite
