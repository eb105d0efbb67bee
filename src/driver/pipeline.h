// The stages that the commands share:
//
//     import -> optimize -> integerize -> quantize -> narrow -> { C | TFLM }
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/samples.h"
#include "driver/console.h"
#include "driver/format.h"
#include "driver/request.h"
#include "import/common/options.h"
#include "ir/graph.h"
#include "report/report.h"
#include "support/ceilings.h"

namespace firn::driver {

/// Whether custom operators need a definition.
enum class CustomOps { must_be_defined, may_be_undefined };

/// While the result lives, the process ends if reading the model takes longer than the request allows.
Deadline reading_deadline(const ModelRequest& request, const Console& console);

/// Reads the files that the options name.
ImportOptions import_options(const ModelRequest& request, CustomOps custom_ops, Diagnostics& diagnostics);

/// The graph as its importer gives it.
Graph import_model(const Path& path, Format format, const ImportOptions& options, Console& console);

/// Imports, optimizes and, if asked, quantizes. The report's graph still has the source's int64 tensors.
report::Report prepare(const Request& request, CustomOps custom_ops, Console& console);

/// The same function as `graph`, as the TFLM writer takes it.
Graph graph_for_tflm(const Graph& graph, const CodeRequest& request, Console& console);

/// The same function as `graph`, as the C emitter takes it.
Graph graph_for_c(const Graph& graph, const CodeRequest& request, Console& console);

/// `graph` comes from graph_for_c().
report::Code generate_c(const Graph& graph, const std::string& name, const CodeRequest& request, Console& console);

/// Opens `arguments`, which came with `option`, for the inputs of `graph`.
data::Samples open_data(const Graph& graph, const std::vector<std::string>& arguments, std::string_view option,
                        const QuantizeRequest& request, Console& console);

}  // namespace firn::driver
