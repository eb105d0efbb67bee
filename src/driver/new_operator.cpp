#include "custom/scaffold.h"
#include "driver/commands.h"
#include "driver/output.h"
#include "support/text.h"

namespace firn::driver {

void new_operator(const Request& request, Console& console) {
  const std::vector<OutputFile> files = custom::scaffold(request.op_name, request.output);
  const std::string written = write_outputs(files, console);
  console.summary(fmt::format("{}Edit the definition and the kernels, then pass --ops {}\n", written,
                              printable(request.output.string())));
}

}  // namespace firn::driver
