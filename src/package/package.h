// The generated C as a module, component, library or pack of an SDK, with an example that runs the self-test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/generate.h"
#include "package/sdk.h"
#include "support/file.h"

namespace firn::package {

/// The files, below the SDK's folder. `program` is what `graph` gives with `options`, which ask for the self-test.
std::vector<OutputFile> write(const Sdk& sdk, const Graph& graph, const codegen::Options& options,
                              const codegen::Program& program);

/// A file that `write` gives, and text that it then holds.
struct Trace {
  Path path;
  std::string mark;
};

/// What `write` may have put in or as `entry`, a name in the SDK's folder. The marks fit no renamed copy.
std::vector<Trace> traces(const Sdk& sdk, std::string_view entry);

}  // namespace firn::package
