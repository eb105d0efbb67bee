// Which operations the outputs depend on, also by way of tensors that share memory and are changed in place.
#pragma once

#include <set>

#include "import/pytorch/program.h"

namespace firn::pytorch {

struct Needed {
  std::vector<bool> operations;
  std::set<std::string> tensors;
  std::set<std::string> states;  // the stored tensors that are read, and perhaps changed
};

/// The tensors in `given` are not computed.
Needed find_needed(const Program& program, const std::vector<std::string>& given,
                   const std::vector<std::string>& outputs);

}  // namespace firn::pytorch
