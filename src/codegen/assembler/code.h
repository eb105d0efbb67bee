// A function that is wholly assembly, and what it costs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace firn::codegen {

struct Code {
  std::string name;                     // its instances get a number after this
  std::vector<std::string> parameters;  // C declarations
  std::vector<std::string> lines;       // of assembly, or C comments
  double cycles = 0;                    // of a call, with the rounds that its loops were given
  int64_t bytes = 0;
  int64_t stack_bytes = 0;
  std::string needs;  // a condition for the preprocessor, beyond its family's; without it the file is plain C
};

}  // namespace firn::codegen
