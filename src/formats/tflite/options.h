// Where each builtin operator's options stand in the file.
#pragma once

#include <variant>

#include "formats/tflite/model.h"

namespace firn::tflite {

/// A flag or an enumeration, which takes one byte in the file.
struct ByteField {
  int32_t Options::* member;
};

/// A field of an options table. std::monostate stands for one that cannot matter to firn.
using OptionField = std::variant<std::monostate, ByteField, int32_t Options::*, float Options::*,
                                 std::string Options::*, std::vector<int32_t> Options::*>;

/// The tables of options, numbered as in the format's union.
enum class OptionsTable : uint8_t {
  none = 0,
  conv = 1,
  depthwise_conv = 2,
  pool = 5,
  svdf = 6,
  rnn = 7,
  fully_connected = 8,
  softmax = 9,
  concatenation = 10,
  add = 11,
  l2_norm = 12,
  local_response_norm = 13,
  resize_bilinear = 15,
  reshape = 17,
  space_to_depth = 19,
  mul = 21,
  gather = 23,
  reducer = 27,
  sub = 28,
  div = 29,
  squeeze = 30,
  sequence_rnn = 31,
  strided_slice = 32,
  split = 35,
  arg_max = 40,
  transpose_conv = 49,
  arg_min = 57,
  fake_quant = 58,
  pack = 59,
  one_hot = 61,
  unpack = 64,
  sequence_lstm = 71,
  resize_nearest = 74,
  leaky_relu = 75,
  mirror_pad = 77,
  split_v = 79,
  reverse_sequence = 87,
  branch = 92,
  loop = 93,
  depth_to_space = 94,
  batch_matmul = 101,
  cumsum = 102,
  call_once = 103,
  var_handle = 111,
  gelu = 116,
};

struct OptionsLayout {
  std::vector<Builtin> operators;
  OptionsTable table = OptionsTable::none;
  std::vector<OptionField> fields;  // by id
};

/// Null if firn needs none of the operator's options.
const OptionsLayout* options_layout(Builtin code);

}  // namespace firn::tflite
