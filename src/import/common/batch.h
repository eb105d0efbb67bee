// Changes a batch size that a model has built in: in its inputs, its reshapes, its constants and its first states.
#pragma once

#include "import/common/options.h"
#include "ir/graph.h"

namespace firn {

/// `graph` was imported with ImportOptions::keeps_fixed_batch. Gives its inputs the shapes of --shape, and throws
/// unless each sample then gets the results that it had in the whole batch.
Graph with_given_batch(const Graph& graph, const ImportOptions& options);

}  // namespace firn
