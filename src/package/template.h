// The language of the files in templates/.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace firn::package {

using Fields = std::map<std::string_view, std::string>;

/// Puts each field in place of `@field@`. A line that starts with `@if field@` stays only if that is not empty.
std::string fill(std::string_view text, const Fields& fields);

}  // namespace firn::package
