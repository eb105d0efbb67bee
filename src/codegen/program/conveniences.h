// The part of the generated header that only macros and inline functions make up, and that costs nothing unless used.
#pragma once

#include <string>

#include "codegen/generate.h"

namespace firn::codegen {

/// The shape, the element type, the conversion and the name of each input and output; and the names of the classes.
std::string write_conveniences(const Graph& graph, const Options& options);

}  // namespace firn::codegen
