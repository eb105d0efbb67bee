#include "driver/commands.h"
#include "driver/output.h"

namespace firn::driver {

void new_operator(const Request& request, Console& console) {
  (void)request, (void)console;
  throw error("pending", "op new is not wired in");  // PENDING
}

}  // namespace firn::driver
