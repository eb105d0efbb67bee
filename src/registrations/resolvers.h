// The op resolvers of a firmware, and what is added to each.
#pragma once

#include <set>

#include "registrations/preprocess.h"
#include "registrations/symbols.h"

namespace firn::registrations {

/// One call of an Add method.
struct Registration {
  Location location;
  int ordinal = 0;  // among those of its line
  std::string method;
  std::optional<std::string> name;  // of AddCustom or AddBuiltin, if it is a constant
  /// For each `if` around it, by location and token, whether it stands in the first branch.
  std::map<std::pair<Location, size_t>, bool> branches;

  /// Whether at most one of the two can run.
  [[nodiscard]] bool excludes(const Registration& other) const;
  bool operator<(const Registration& other) const {
    return std::tie(location, ordinal) < std::tie(other.location, other.ordinal);
  }
};

struct Resolver {
  std::string name;
  Location location;
  ResolverType type;
  std::set<Registration> registrations;
};

/// A variable, a parameter or a function's result, which may refer to a resolver.
struct Handle {
  enum class Kind { unknown, reference, object };

  Kind kind = Kind::unknown;
  Resolver resolver;              // with the calls made through this handle
  std::set<std::string> targets;  // the handles that it is bound to
};

/// What the scan of all units collects.
struct Findings {
  std::map<std::string, Handle> handles;  // by Symbol::key
  SharedConstants constants;
  std::map<Location, std::string> defined_in_headers;  // TFLMRegistrations, with their names
};

struct Firmware {
  std::vector<Resolver> resolvers;
  std::map<Location, std::string> defined_in_headers;
};

Firmware find_resolvers(const std::vector<SourceFile>& files, UnknownMacros unknown);

}  // namespace firn::registrations
