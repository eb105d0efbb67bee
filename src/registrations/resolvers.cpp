#include "registrations/resolvers.h"

#include <algorithm>

#include "registrations/scan.h"
#include "support/text.h"

namespace firn::registrations {
namespace {

/// The objects that the handle `key` can refer to.
std::set<std::string> objects_behind(const Findings& findings, const std::string& key) {
  std::set<std::string> objects;
  std::set<std::string> seen;
  for (std::vector<std::string> pending = {key}; !pending.empty();) {
    const auto handle = findings.handles.find(pending.back());
    pending.pop_back();
    if (handle == findings.handles.end() || !seen.insert(handle->first).second) continue;
    if (handle->second.kind == Handle::Kind::object) {
      objects.insert(handle->first);
    } else {
      pending.insert(pending.end(), handle->second.targets.begin(), handle->second.targets.end());
    }
  }
  return objects;
}

/// The macros that stand for one literal. They serve where the #include that brings them in is not among the sources.
SharedConstants literal_macros(const std::vector<SourceFile>& files) {
  SharedConstants constants;
  Symbols symbols(constants);
  for (const SourceFile& file : files) {
    const CTokens& tokens = file.tokens;
    for (size_t i = 0; file.is_header() && i + 4 < tokens.size(); ++i) {
      if (tokens[i].kind != CToken::Kind::directive || !tokens[i + 1].is("define")) continue;
      if (tokens[i + 4].kind != CToken::Kind::directive_end || tokens[i + 3].is_identifier()) continue;
      symbols.define_constant(tokens[i + 2].text, symbols.evaluate(Tokens{{tokens[i + 3], &file}}));
    }
  }
  return constants;
}

/// Other classes have methods such as AddShape too.
bool seems_a_resolver(const Handle& handle) {
  return handle.kind != Handle::Kind::unknown || to_lower(handle.resolver.name).find("resolver") != std::string::npos;
}

}  // namespace

bool Registration::excludes(const Registration& other) const {
  return std::ranges::any_of(branches, [&](const auto& branch) {
    const auto same = other.branches.find(branch.first);
    return same != other.branches.end() && same->second != branch.second;
  });
}

Firmware find_resolvers(const std::vector<SourceFile>& files, UnknownMacros unknown) {
  // The first round finds the constants that one unit defines for another.
  Findings findings{.constants = literal_macros(files)};
  for (int round = 0; round < 2; ++round) {
    findings = {.constants = std::move(findings.constants)};
    for_each_unit(files, unknown, [&](const Tokens& unit) { scan_unit(unit, findings); });
  }

  std::map<std::string, Resolver> resolvers;
  for (const auto& [key, handle] : findings.handles) {
    if (handle.kind == Handle::Kind::object) resolvers[key] = handle.resolver;
  }
  const bool has_objects = !resolvers.empty();
  for (const auto& [key, handle] : findings.handles) {
    const std::set<Registration>& added = handle.resolver.registrations;
    if (added.empty()) continue;
    const std::set<std::string> objects = objects_behind(findings, key);
    for (const std::string& object : objects) resolvers[object].registrations.insert(added.begin(), added.end());
    // The object itself is outside the sources, or is reached in a way that the scan does not follow.
    if (objects.empty() && (seems_a_resolver(handle) || !has_objects)) resolvers[key] = handle.resolver;
  }

  Firmware firmware{.defined_in_headers = std::move(findings.defined_in_headers)};
  for (auto& [key, resolver] : resolvers) firmware.resolvers.push_back(std::move(resolver));
  std::ranges::sort(firmware.resolvers, {},
                    [](const Resolver& resolver) { return std::tie(resolver.location, resolver.name); });
  return firmware;
}

}  // namespace firn::registrations
