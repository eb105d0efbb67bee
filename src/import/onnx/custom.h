// Nodes of the operators that --ops defines.
#pragma once

#include "custom/definition.h"
#include "import/onnx/site.h"

namespace firn::onnx_import {

/// The site's inputs must all be known.
Items import_custom(const Site& site, const std::shared_ptr<const custom::Definition>& definition);

}  // namespace firn::onnx_import
