// Turns calls of layers and models into IR.
#pragma once

#include <map>

#include "import/keras/call.h"

namespace firn::keras {

/// The results of calling `layer`. Adds what is wrong to the diagnostics, and then throws AlreadyReported.
Signals convert_call(Conversion& conversion, const Layer& layer, const CallSite& site, Signals tensors);

/// The same with `inputs` as the only argument.
Signals convert_call(Conversion& conversion, const Layer& layer, const Signals& inputs);

/// The tensors `wanted` of `model`, from the results of the layers in `given`, by index. Converts only the calls
/// that they need, and goes on after an error in order to report every layer that is not supported.
Signals convert_model(Conversion& conversion, const Layer& model, const std::map<size_t, Signal>& given,
                      const std::vector<TensorRef>& wanted);

}  // namespace firn::keras
