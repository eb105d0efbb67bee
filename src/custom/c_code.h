// The C text around a user's kernels.
#pragma once

#include "custom/definition.h"

namespace firn::custom {

/// A file of src/custom/templates, with each @KEY@ replaced.
std::string fill_template(std::string_view file,
                          const std::vector<std::pair<std::string_view, std::string>>& values = {});

/// The declarations of firn_op.h and firn_op_entry.h.
std::string entry_interface();

/// The kernels declared again, from the definition, which makes a compiler compare their parameters with it.
std::string kernel_declarations(const Definition& definition);

/// The member of firn_op_value that holds an attribute.
std::string value_member(AttributeType type);

/// A whole C file: the kernels, and a firn_op_entry called `entry`, which is its only external name.
std::string entry_source(const Definition& definition, const std::string& entry);

/// A C string literal in which all that could mean something is an octal escape.
std::string c_string(std::string_view text);

}  // namespace firn::custom
