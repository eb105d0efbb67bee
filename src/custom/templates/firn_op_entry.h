/* One signature for all operators, through which firn's host runner and its TFLM adapters call a kernel. */
#ifndef FIRN_OP_ENTRY_H
#define FIRN_OP_ENTRY_H

#include "firn_op.h"

/* NOLINTBEGIN(modernize-use-using): this is C */

typedef union firn_op_value {
  int32_t as_int;
  float as_float;
  const char* as_string;
  firn_op_ints as_ints;
  firn_op_floats as_floats;
} firn_op_value;

/* `kernel` is the kernel's index in the definition. */
typedef int firn_op_entry(int kernel, const firn_op_input* inputs, const firn_op_output* outputs,
                          const firn_op_value* attributes);

/* NOLINTEND(modernize-use-using) */

#endif
