#include "cli/output.h"

#include "support/text.h"

namespace firn::cli {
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

std::string write_outputs(const std::vector<OutputFile>& files, Console& console, std::vector<Path> stale) {
  console.diagnostics.stop_on_errors();
  write_files(files, console.inputs(), stale);
  std::error_code ignored;
  std::erase_if(stale, [&](const Path& path) { return std::filesystem::exists(path, ignored); });
  std::vector<std::string> removed;
  for (const Path& path : stale) removed.push_back(path.string());
  return report::summary_line("wrote", file_list(files), console.colour()) +
         (removed.empty() ? "" : report::summary_line("removed", join(removed), console.colour()));
}

std::string describe(const report::View& view, const Console& console) {
  const bool verbose = console.verbosity == Verbosity::verbose;
  return (verbose ? report::layer_table(view, console.colour()) + "\n" : "") +
         report::summary_text(view, console.colour());
}

}  // namespace firn::cli
