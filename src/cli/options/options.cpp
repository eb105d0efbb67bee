#include "cli/options/options.h"

#include <algorithm>

#include "cli/options/values.h"
#include "support/text.h"

namespace firn::cli {

Options grouped(const std::string& group, Options options) {
  for (Option& option : options) {
    if (!option.is_positional()) option.group = group;
  }
  return options;
}

Option name_list(std::string names, std::string help, std::vector<std::string>& target) {
  const auto append = [&target](const std::string& text) {
    for (const std::string& name : parse_names(text)) target.push_back(name);
  };
  return {std::move(names), "A,B", std::move(help), append, Occurs::repeated};
}

Option flag(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option choice(std::string names, std::string value, const std::string& help, const std::vector<std::string>& choices,
              std::function<void(const std::string&)> apply) {
  const auto checked = [choices, apply = std::move(apply)](const std::string& text) {
    if (std::ranges::find(choices, text) == choices.end()) {
      throw UsageError(fmt::format("'{}' is not one of {}", text, join(choices)));
    }
    apply(text);
  };
  return {std::move(names), std::move(value), help + ": " + join(choices), checked, Occurs::optional, choices};
}

}  // namespace firn::cli
