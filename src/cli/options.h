// The options that several commands share, and the makers of the usual kinds of option.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "driver/console.h"
#include "driver/request.h"

namespace firn::cli {

using Options = std::vector<Option>;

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

Options model_options(driver::ModelRequest& model);
Options quantize_options(driver::QuantizeRequest& quantize);
Options code_options(driver::CodeRequest& code);
Options console_options(driver::Console& console);

}  // namespace firn::cli
