// The families of kernels in plain C, which every target has.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

/// For every operator and element type.
const Family& generic_family();
/// For the int8 layers that networks spend their time in.
const Family& int8_family();
/// For tree ensembles and support vector machines.
const Family& classical_family();
/// For non-maximum suppression.
const Family& detection_family();
/// The user's own kernels, from --ops.
const Family& custom_family();

}  // namespace firn::codegen
