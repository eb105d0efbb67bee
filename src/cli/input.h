// How the commands begin: the model and the data that a request names.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/request.h"
#include "support/ceilings.h"

namespace firn::cli {

/// While the result lives, the process ends if reading the model takes longer than the request allows.
Deadline reading_deadline(const Request& request, const Console& console);

/// The request's load options, for a command that needs no definitions of custom operators.
pipeline::LoadOptions with_undefined_ops(const Request& request);

/// The request's model, loaded with `options` and, if asked, quantized and validated.
pipeline::Model prepare(const Request& request, const pipeline::LoadOptions& options, Console& console);

/// Likewise, for a command that writes no C. Throws if that C would miss --ram or --flash.
pipeline::Model prepare_within_budgets(const Request& request, Console& console);

/// Opens `arguments`, which came with `option`, for the inputs of `model`.
data::Samples open_data(const pipeline::Model& model, const std::vector<std::string>& arguments,
                        std::string_view option, const Request& request, Console& console);

}  // namespace firn::cli
