// How the commands end.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/console.h"
#include "report/report.h"
#include "support/file.h"

namespace firn::driver {

/// ".onnx" for "Model.ONNX".
std::string ending_of(const Path& path);

/// Writes all the files unless there are errors, and returns the summary's line on them.
std::string write_outputs(const std::vector<OutputFile>& files, Console& console);

/// The summary, after a line for each layer if the console is verbose.
std::string describe(const report::Report& report, const Console& console);

/// Runs `work`, which the command can do without. If it fails, its errors become the notes of `consolation`.
bool attempt_optional(const std::function<void(Diagnostics&)>& work, Diagnostic consolation, Console& console);

}  // namespace firn::driver
