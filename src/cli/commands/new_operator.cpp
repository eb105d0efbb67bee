#include "cli/commands/commands.h"
#include "cli/output.h"
#include "custom/scaffold.h"
#include "support/text.h"

namespace firn::cli::commands {

void new_operator(const Request& request, Console& console) {
  const std::vector<OutputFile> files = custom::scaffold(request.op_name, request.output);
  const std::string written = write_outputs(files, console);
  console.summary(fmt::format("{}Edit the definition and the kernels, then pass --ops {}\n", written,
                              printable(request.output.string())));
}

}  // namespace firn::cli::commands
