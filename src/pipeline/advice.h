// What to do about an error that comes from too deep inside to know, such as an operator's type rule.
#pragma once

#include <string_view>

namespace firn::pipeline {

/// The advice for errors with this code that bring none of their own; empty if they all must.
std::string_view usual_advice(std::string_view code);

}  // namespace firn::pipeline
