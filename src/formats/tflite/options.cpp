#include "formats/tflite/options.h"

#include <algorithm>

namespace firn::tflite {
namespace {

std::vector<OptionsLayout> make_layouts() {
  using enum Builtin;
  using O = Options;
  constexpr std::monostate kSkip;
  constexpr ByteField kPadding{&O::padding};
  constexpr ByteField kActivation{&O::activation};
  return {
      {{CONV_2D}, 1, {kPadding, &O::stride_x, &O::stride_y, kActivation, &O::dilation_x, &O::dilation_y}},
      {{DEPTHWISE_CONV_2D},
       2,
       {kPadding, &O::stride_x, &O::stride_y, &O::depth_multiplier, kActivation, &O::dilation_x, &O::dilation_y}},
      {{AVERAGE_POOL_2D, MAX_POOL_2D, L2_POOL_2D},
       5,
       {kPadding, &O::stride_x, &O::stride_y, &O::size_x, &O::size_y, kActivation}},
      {{SVDF}, 6, {&O::count, kActivation}},
      {{RNN}, 7, {kActivation}},
      {{FULLY_CONNECTED}, 8, {kActivation, ByteField{&O::shuffled_weights}, ByteField{&O::keep_axes}}},
      {{SOFTMAX}, 9, {&O::beta}},
      {{CONCATENATION}, 10, {&O::axis, kActivation}},
      {{ADD}, 11, {kActivation, ByteField{&O::power_of_two_scales}}},
      {{L2_NORMALIZATION}, 12, {kActivation}},
      {{LOCAL_RESPONSE_NORMALIZATION}, 13, {&O::count, &O::bias, &O::alpha, &O::beta}},
      {{RESIZE_BILINEAR}, 15, {kSkip, kSkip, ByteField{&O::align_corners}, ByteField{&O::half_pixel}}},
      {{RESHAPE}, 17, {&O::list}},
      {{SPACE_TO_DEPTH}, 19, {&O::count}},
      {{MUL}, 21, {kActivation}},
      {{GATHER}, 23, {&O::axis, &O::batch_axes}},
      {{MEAN, SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_ANY, REDUCE_ALL}, 27, {ByteField{&O::keep_axes}}},
      {{SUB}, 28, {kActivation, ByteField{&O::power_of_two_scales}}},
      {{DIV}, 29, {kActivation}},
      {{SQUEEZE}, 30, {&O::list}},
      {{UNIDIRECTIONAL_SEQUENCE_RNN}, 31, {ByteField{&O::time_major}, kActivation}},
      {{STRIDED_SLICE},
       32,
       {&O::begin_mask, &O::end_mask, &O::ellipsis_mask, &O::new_axis_mask, &O::shrink_mask,
        ByteField{&O::end_is_offset}}},
      {{SPLIT}, 35, {&O::count}},
      {{ARG_MAX}, 40, {ByteField{&O::result_type}}},
      {{TRANSPOSE_CONV}, 49, {kPadding, &O::stride_x, &O::stride_y, kActivation}},
      {{ARG_MIN}, 57, {ByteField{&O::result_type}}},
      {{FAKE_QUANT}, 58, {&O::low, &O::high, &O::count, ByteField{&O::narrow_range}}},
      {{PACK}, 59, {&O::count, &O::axis}},
      {{ONE_HOT}, 61, {&O::axis}},
      {{UNPACK}, 64, {&O::count, &O::axis}},
      {{UNIDIRECTIONAL_SEQUENCE_LSTM},
       71,
       {kActivation, &O::cell_clip, &O::projection_clip, ByteField{&O::time_major}, kSkip,
        ByteField{&O::diagonal_weights}}},
      {{RESIZE_NEAREST_NEIGHBOR}, 74, {ByteField{&O::align_corners}, ByteField{&O::half_pixel}}},
      {{LEAKY_RELU}, 75, {&O::alpha}},
      {{MIRROR_PAD}, 77, {ByteField{&O::symmetric}}},
      {{SPLIT_V}, 79, {&O::count}},
      {{IF}, 92, {&O::subgraph, &O::second_subgraph}},
      {{WHILE}, 93, {&O::subgraph, &O::second_subgraph}},
      {{DEPTH_TO_SPACE}, 94, {&O::count}},
      {{BATCH_MATMUL}, 101, {ByteField{&O::transpose_a}, ByteField{&O::transpose_b}}},
      {{CUMSUM}, 102, {ByteField{&O::exclusive}, ByteField{&O::reverse}}},
      {{CALL_ONCE}, 103, {&O::subgraph}},
      {{VAR_HANDLE}, 111, {&O::container, &O::variable}},
      {{GELU}, 116, {ByteField{&O::approximate}}},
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
