// How the commands end.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "report/report.h"
#include "support/file.h"

namespace firn::cli {

/// ".onnx" for "Model.ONNX".
std::string ending_of(const Path& path);

/// Writes all the files unless there are errors, and returns the summary's line on them. Removes those of `stale`
/// that it does not replace, and lists them too.
std::string write_outputs(const std::vector<OutputFile>& files, Console& console, std::vector<Path> stale = {});

/// The summary, after a line for each layer if the console is verbose.
std::string describe(const report::View& view, const Console& console);

}  // namespace firn::cli
