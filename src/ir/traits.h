// What an operator says of itself, so that the quantizer and the passes need no lists of operators.
#pragma once

#include <cstdint>

namespace firn {

/// How a float operator becomes an integer one.
enum class Grid : uint8_t {
  own,     // each operand, and a real result, may have any grid
  fixed,   // its integer form dictates the result's grid
  shared,  // its real operands and its result have one grid
  picked,  // as `shared`, and each result is an operand's element, so it commutes with quantization
  none,    // it has no integer form that is as accurate as its grids allow: it stays float, or goes into a table
  parts,   // a composite whose expansion is quantized instead
};

/// Which elements of the inputs an element of the result needs.
enum class Reach : uint8_t {
  element,    // that of the first input; any others are constants
  broadcast,  // that of each input, as they broadcast
  last_axis,  // its row of the first input, which has the result's rank; any others are constants
  axes,       // those along Traits::axes, or where sizes differ; passes::in_axis_order() permutes its attributes
  image,      // any of its image in the first input, which is [N, H, W, C]; see ops::Window for how far
  whole,
};

struct Traits {
  Grid grid = Grid::own;
  Reach reach = Reach::whole;
  uint32_t axes = 0;      // with Reach::axes, bit i for axis i
  bool int16 = true;      // its integer form takes int16 as well as int8
  bool weighted = false;  // its inputs are (data, constant weights, constant bias)
  int sensitive = -1;     // the input whose small values need relative precision, as a divisor's do
};

/// For Traits::axes. An axis that is out of range has no bit.
constexpr uint32_t axis_bit(int64_t axis) { return axis >= 0 && axis < 32 ? 1U << axis : 0; }

}  // namespace firn
