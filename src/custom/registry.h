// The custom operators that --ops defines.
#pragma once

#include "custom/definition.h"
#include "support/diagnostics.h"

namespace firn::custom {

class Registry {
 public:
  /// Reads the .toml files in each folder and in its direct subfolders. Reports every fault and name conflict,
  /// then throws AlreadyReported.
  static Registry load(const std::vector<Path>& folders, Diagnostics& diagnostics);

  /// The definition of exactly that name, or null.
  [[nodiscard]] std::shared_ptr<const Definition> find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  void add(Definition definition);

  std::vector<std::shared_ptr<const Definition>> definitions_;
};

/// As Registry::find, for a registry that may be null.
std::shared_ptr<const Definition> find_definition(const std::shared_ptr<const Registry>& registry,
                                                  std::string_view name);

/// The error for a custom operator without a definition, with the near matches and the command that starts one.
Diagnostic undefined_operator(const std::shared_ptr<const Registry>& registry, const std::string& name);
/// The name, if `problem` is such an error.
std::optional<std::string> undefined_operator_name(const Diagnostic& problem);

}  // namespace firn::custom
