#include "driver/output.h"

#include "support/text.h"

namespace firn::driver {
namespace {

/// "out/a.c", or "out: a.c, a.h, tflm/" for files in or below the first one's folder.
std::string file_list(const std::vector<OutputFile>& files) {
  if (files.size() <= 1) return files.empty() ? "nothing" : files.front().path.string();
  const Path folder = files.front().path.parent_path();
  std::vector<std::string> names;
  for (const OutputFile& file : files) {
    const Path below = file.path.lexically_proximate(folder);
    const std::string name = below.begin()->string() + (below.has_parent_path() ? "/" : "");
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return folder.empty() ? join(names) : fmt::format("{}: {}", folder.string(), join(names));
}

}  // namespace

std::string ending_of(const Path& path) { return to_lower(path.extension().string()); }

std::string write_outputs(const std::vector<OutputFile>& files, Console& console) {
  console.diagnostics.stop_on_errors();
  write_files(files);
  return report::summary_line("wrote", file_list(files), console.colour());
}

std::string describe(const report::Report& report, const Console& console) {
  const bool verbose = console.verbosity == Verbosity::verbose;
  return (verbose ? report::layer_table(report, console.colour()) + "\n" : "") +
         report::summary_text(report, console.colour());
}

bool attempt_optional(const std::function<void(Diagnostics&)>& work, Diagnostic consolation, Console& console) {
  constexpr size_t kMostNotes = 8;
  Diagnostics own;
  bool succeeded = false;
  try {
    succeeded = own.attempt([&] { work(own); }) && !own.has_errors();
  } catch (const AlreadyReported&) {
    succeeded = false;
  }
  for (const Diagnostic& message : own.all()) {
    if (succeeded) {
      console.diagnostics.add(message);
    } else if (message.severity == Severity::error && consolation.notes.size() < kMostNotes) {
      consolation.notes.push_back((message.place.empty() ? "" : message.place + ": ") + message.message);
      if (consolation.advice.empty()) consolation.advice = message.advice;
    }
  }
  if (!succeeded) console.diagnostics.add(std::move(consolation));
  return succeeded;
}

}  // namespace firn::driver
