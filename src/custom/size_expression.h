// The integer expressions of shape rules, such as "ceil_div(input[1] - size[0], stride) + 1".
#pragma once

#include "custom/definition.h"
#include "ir/op.h"

namespace firn::custom {

/// Throws unless the expression is well formed and names only integer attributes and inputs of the definition.
void check_size_expression(std::string_view expression, const Definition& definition);

/// Throws on an index out of range, a division by zero, or a value beyond 32 bits.
int64_t evaluate_size(std::string_view expression, const Definition& definition, Types inputs,
                      const std::vector<AttributeValue>& attributes);

}  // namespace firn::custom
