// Prints the kernel cases for verdicts.py: on each line a name, and the .tflite file of each case in hexadecimal.
#include <fmt/ranges.h>

#include "import_tflite/kernel_cases.h"

int main() try {
  for (const firn::tflite::KernelCases& group : firn::tflite::kernel_cases()) {
    fmt::print("{}", group.name);
    for (const firn::tflite::KernelCase& each : group.cases) {
      const std::string bytes = firn::tflite::write_model(each.model);
      fmt::print(" {:02x}", fmt::join(std::vector<uint8_t>(bytes.begin(), bytes.end()), ""));
    }
    fmt::print("\n");
  }
  return 0;
} catch (const std::exception&) {
  return 1;
}
