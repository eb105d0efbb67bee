/* The C interface of a custom operator's kernel, for definitions of format 1.
 *
 * A kernel takes the definition's inputs, then its outputs, then its attributes, each in the definition's order:
 *
 *     static int my_kernel(const firn_op_input *x, const firn_op_output *y, int32_t size);
 *
 * It fills every element of every output and returns 0; any other result stops the inference.
 */
#ifndef FIRN_OP_H
#define FIRN_OP_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-use-using): this is C */

/* Elements are in row-major order, aligned to their own size. Outputs overlap neither inputs nor each other.
 * For a quantized tensor, real = scale * (stored - zero_point); for any other, both are 0. A bool is one byte. */
typedef struct firn_op_input {
  const void* data;
  const int32_t* shape;
  int32_t rank;
  float scale;
  int32_t zero_point;
} firn_op_input;

typedef struct firn_op_output {
  void* data;
  const int32_t* shape;
  int32_t rank;
  float scale;
  int32_t zero_point;
} firn_op_output;

/* Attributes: int and bool are int32_t, float is float, string is const char *, and lists are these, by value. */
typedef struct firn_op_ints {
  const int32_t* values;
  int32_t count;
} firn_op_ints;

typedef struct firn_op_floats {
  const float* values;
  int32_t count;
} firn_op_floats;

/* NOLINTEND(modernize-use-using) */

#endif
