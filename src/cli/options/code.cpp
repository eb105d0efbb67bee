#include <algorithm>

#include "cli/options/options.h"
#include "cli/options/values.h"
#include "codegen/target.h"

namespace firn::cli {
namespace {

Option budget(std::string names, std::string help, std::optional<int64_t>& target) {
  return {std::move(names), "SIZE", std::move(help), [&target](const std::string& text) { target = parse_size(text); }};
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const codegen::Target& target : codegen::targets()) names.emplace_back(target.name);
  return names;
}

Options code_options(pipeline::CompileOptions& options) {
  using pipeline::kGoalNames;
  codegen::Options& code = options.code;
  const auto set_goal = [&code](const std::string& text) {
    code.goal = static_cast<codegen::Goal>(std::ranges::find(kGoalNames, text) - kGoalNames.begin());
  };
  const auto set_stream = [&options](const std::string& text) {
    const auto [axis, step] = parse_axis_and_step(text);
    options.stream = {axis, step};
  };
  return grouped(
      "Code options",
      {choice("--target", "CPU", "What to tune the C for (default: portable)", target_names(),
              [&code](const std::string& text) { code.target = *codegen::find_target(text); }),
       choice("--optimize", "GOAL", "What counts most (default: balanced)", {kGoalNames.begin(), kGoalNames.end()},
              set_goal),
       budget("--ram", "Fit arena and stack into this, such as 320K, or fail", code.ram_budget),
       budget("--flash", "Fit code and constants into this, such as 1M, or fail", code.flash_budget),
       {"--stream", "AXIS[:STEP]", "The first input slides along AXIS; take only its STEP newest frames", set_stream},
       flag("--input-rows", "Ask for the first input row by row, to keep it out of the arena", code.input_rows),
       flag("--reserve-r9", "Leave the Arm register r9 to the firmware, as -ffixed-r9 does", code.reserve_r9),
       flag("--keep-channels", "Keep integer channels that are constant or unused", options.keep_channels)});
}

}  // namespace firn::cli
