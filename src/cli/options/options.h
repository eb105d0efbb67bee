// The options that several commands share, and the makers of the usual kinds of option.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/request.h"

namespace firn::cli {

using Options = std::vector<Option>;

/// `options` under one heading of --help.
Options grouped(const std::string& group, Options options);

/// Takes "a,b", and may be repeated.
Option name_list(std::string names, std::string help, std::vector<std::string>& target);
Option flag(std::string names, std::string help, bool& target);
Option choice(std::string names, std::string value, const std::string& help, const std::vector<std::string>& choices,
              std::function<void(const std::string&)> apply);

/// Stores the value in `target`.
template <typename T>
Option stored(std::string names, std::string value, std::string help, T& target, Occurs occurs = Occurs::optional) {
  return {std::move(names), std::move(value), std::move(help), [&target](const std::string& text) { target = text; },
          occurs};
}

/// May be repeated, and adds each value to `target`.
template <typename T>
Option collected(std::string names, std::string value, std::string help, std::vector<T>& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) { target.emplace_back(text); }, Occurs::repeated};
}

std::vector<std::string> target_names();

Options model_options(Request& request);
Options quantize_options(Request& request);
Options data_options(Request& request);
Options code_options(pipeline::CompileOptions& options);
Options console_options(Console& console);

}  // namespace firn::cli
