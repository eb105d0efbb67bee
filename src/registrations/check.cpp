#include "registrations/check.h"

#include <algorithm>

#include "custom/names.h"
#include "registrations/resolvers.h"
#include "support/text.h"

namespace firn::registrations {
namespace {

using NeededOperators = std::vector<tflite::NeededOperator>;

/// A place in a resolver. Builtin and custom names are separate namespaces.
struct Entry {
  bool is_custom = false;
  std::string name;

  [[nodiscard]] std::string text() const { return is_custom ? fmt::format("the custom operator \"{}\"", name) : name; }
  auto operator<=>(const Entry&) const = default;
};

Entry entry_of(const tflite::NeededOperator& op) { return {op.code == tflite::Builtin::CUSTOM, op.name}; }

/// Nothing if its name is not a constant.
std::optional<Entry> entry_of(const Registration& registration) {
  const std::string& method = registration.method;
  if (method == "AddCustom" || method == "AddBuiltin") {
    return registration.name ? std::optional(Entry{method == "AddCustom", *registration.name}) : std::nullopt;
  }
  for (const tflite::BuiltinKernel& kernel : tflite::builtin_kernels()) {
    if (kernel.method == method) return Entry{false, tflite::to_string(kernel.code)};
  }
  for (const tflite::CustomKernel& kernel : tflite::custom_kernels()) {
    if (kernel.method == method) return Entry{true, std::string(kernel.name)};
  }
  return Entry{false, method};
}

std::string call_to_add(const tflite::NeededOperator& op, const std::string& resolver) {
  if (!op.method.empty()) return fmt::format("{}.{}();", resolver, op.method);
  return fmt::format("{}.AddCustom(\"{}\", &registration);", resolver, op.name);
}

/// What a resolver holds.
class Contents {
 public:
  explicit Contents(const Resolver& resolver) : resolver(resolver) {
    for (const Registration& registration : resolver.registrations) {
      const std::optional<Entry> entry = entry_of(registration);
      (entry ? entries[*entry] : unnamed).push_back(&registration);
    }
  }

  [[nodiscard]] bool has(const tflite::NeededOperator& op) const {
    return entries.contains(entry_of(op)) || (resolver.type.has_all_builtins && !op.method.empty());
  }

  /// An entry that was probably meant to be `op`.
  [[nodiscard]] const std::pair<const Entry, std::vector<const Registration*>>* in_other_case(
      const tflite::NeededOperator& op) const {
    const Entry wanted = entry_of(op);
    const std::string spelling = to_lower(wanted.is_custom ? wanted.name : op.method);
    const auto found = std::ranges::find_if(entries, [&](const auto& entry) {
      return entry.first.is_custom == wanted.is_custom && entry.first != wanted &&
             to_lower(entry.first.name) == spelling;
    });
    return found != entries.end() ? &*found : nullptr;
  }

  /// The slots that one run fills; a second registration of a name takes none.
  [[nodiscard]] int64_t slots() const {
    std::vector<const Registration*> firsts = unnamed;
    for (const auto& [entry, calls] : entries) firsts.push_back(calls.front());
    std::vector<const Registration*> together;
    for (const Registration* call : firsts) {
      const auto excludes_it = [&](const Registration* other) { return other->excludes(*call); };
      if (std::ranges::none_of(together, excludes_it)) together.push_back(call);
    }
    return std::ssize(together);
  }

  /// Less is a better fit.
  [[nodiscard]] std::tuple<int64_t, int64_t, size_t> misfit(const NeededOperators& needed) const {
    return {std::ranges::count_if(needed, [&](const auto& op) { return !has(op) && in_other_case(op) == nullptr; }),
            std::ranges::count_if(needed, [&](const auto& op) { return !has(op); }), entries.size()};
  }

  const Resolver& resolver;
  std::map<Entry, std::vector<const Registration*>> entries;
  std::vector<const Registration*> unnamed;
};

const Resolver* best_resolver(const Firmware& firmware, const NeededOperators& needed) {
  const auto misfit = [&](const Resolver& resolver) { return Contents(resolver).misfit(needed); };
  return firmware.resolvers.empty() ? nullptr : &*std::ranges::min_element(firmware.resolvers, {}, misfit);
}

class SourceChecker {
 public:
  SourceChecker(const NeededOperators& needed, const std::vector<SourceFile>& files, std::string_view prefix,
                Diagnostics& diagnostics)
      : needed_(needed),
        files_(files),
        prefix_(prefix),
        diagnostics_(diagnostics),
        firmware_(find_resolvers(files, UnknownMacros::undefined)) {}

  std::string run() {
    // All of TFLM's use may stand behind a macro from the command line.
    if (firmware_.resolvers.empty()) firmware_ = find_resolvers(files_, UnknownMacros::defined);
    const Resolver* chosen = best_resolver(firmware_, needed_);
    if (chosen == nullptr) report_no_resolver();
    for (const Resolver& resolver : firmware_.resolvers) {
      const Contents contents(resolver);
      if (&resolver == chosen) compare_with_model(contents);
      check_duplicates(contents);
      check_capacity(contents);
      check_names(contents);
    }
    for (const auto& [location, name] : firmware_.defined_in_headers) {
      report(warning("registration-in-header", "the registration \"{}\" is defined in a header", name)
                 .note("each file that includes it gets a definition: the link fails, or there are several copies")
                 .help("declare it `extern` here, and define it in one .cc file"),
             location);
    }
    if (chosen == nullptr) return "";
    return fmt::format("the resolver \"{}\" at {}", chosen->name, chosen->location.text());
  }

 private:
  /// A function that fills two resolvers has each fault once.
  void report(Diagnostic problem, const Location& location) {
    if (reported_.emplace(location, problem.message).second) diagnostics_.add(problem.in(location.text()));
  }

  void report_no_resolver() {
    Diagnostic problem = error("no-resolver", "the sources have no MicroMutableOpResolver");
    problem.note(fmt::format("tflite::MicroMutableOpResolver<{}> resolver;", needed_.size()));
    for (const tflite::NeededOperator& op : needed_) {
      if (!op.method.empty() || entry_of(op).is_custom) problem.note(call_to_add(op, "resolver"));
    }
    diagnostics_.add(problem.help("add these lines, or use the resolver that `firn compile` writes"));
  }

  void compare_with_model(const Contents& contents) {
    std::set<Entry> accounted;
    for (const tflite::NeededOperator& op : needed_) {
      accounted.insert(entry_of(op));
      if (contents.has(op)) continue;
      if (const auto* near = contents.in_other_case(op)) {
        accounted.insert(near->first);
        report(error("wrong-case", "\"{}\" is registered, but the model needs \"{}\"", near->first.name,
                     near->first.is_custom ? op.name : op.method)
                   .help(fmt::format("names are case-sensitive; write {}", call_to_add(op, contents.resolver.name))),
               near->second.front()->location);
      } else {
        report(missing_operator(contents, op), contents.resolver.location);
      }
    }
    for (const auto& [entry, calls] : contents.entries) {
      if (accounted.contains(entry)) continue;
      report(warning("unused-registration", "{} is registered, but the model does not use it", entry.text())
                 .help("unless another model needs it, remove it to save flash"),
             calls.front()->location);
    }
    if (contents.resolver.type.has_all_builtins) {
      report(warning("all-ops-resolver", "AllOpsResolver links every kernel, and TFLM no longer has it")
                 .help("use the resolver that `firn compile` writes"),
             contents.resolver.location);
    }
  }

  Diagnostic missing_operator(const Contents& contents, const tflite::NeededOperator& op) {
    const Entry wanted = entry_of(op);
    const Resolver& resolver = contents.resolver;
    Diagnostic problem =
        error("missing-operator", "the model needs {}, which \"{}\" does not register", wanted.text(), resolver.name);
    if (!wanted.is_custom && op.method.empty()) {
      return problem.help("TFLM has no kernel for it; `firn convert` rewrites a model into what TFLM runs");
    }
    if (const std::string user = op.first_use.describe(); !user.empty()) problem.note("it is first used by " + user);
    for (const auto& [entry, calls] : contents.entries) {
      if (!entry.is_custom || near_matches(wanted.name, std::vector{entry.name}).empty()) continue;
      problem.note(fmt::format("{} registers {}, which does not count", calls.front()->location.text(), entry.text()));
    }
    for (const Resolver& other : firmware_.resolvers) {
      if (Contents(other).has(op)) {
        problem.note(fmt::format("\"{}\" at {} has it, but an interpreter uses one resolver", other.name,
                                 other.location.text()));
      }
    }
    if (wanted.is_custom && !contents.unnamed.empty()) {
      problem.severity = Severity::warning;
      problem.note(fmt::format("{} may register it, under a name that is not a constant",
                               contents.unnamed.front()->location.text()));
    } else if (is_conditional(resolver, op)) {
      problem.severity = Severity::warning;
      problem.note("it is registered under an #if on a macro that the sources do not define");
    }
    const int64_t slots = contents.slots() + std::get<0>(contents.misfit(needed_));
    const bool outgrows = resolver.type.capacity && slots > *resolver.type.capacity;
    return problem.help(fmt::format("add `{}`{}", call_to_add(op, resolver.name),
                                    outgrows ? fmt::format(", and raise the capacity to {}", slots) : ""));
  }

  bool is_conditional(const Resolver& resolver, const tflite::NeededOperator& op) {
    if (!with_all_macros_) with_all_macros_ = find_resolvers(files_, UnknownMacros::defined);
    return std::ranges::any_of(with_all_macros_->resolvers, [&](const Resolver& other) {
      return other.location == resolver.location && other.name == resolver.name && Contents(other).has(op);
    });
  }

  void check_duplicates(const Contents& contents) {
    for (const auto& [entry, calls] : contents.entries) {
      for (auto call = calls.begin(); call != calls.end(); ++call) {
        const Registration& later = **call;
        const auto first =
            std::find_if(calls.begin(), call, [&](const Registration* other) { return !other->excludes(later); });
        if (first == call) continue;
        report(error("duplicate-registration", "{} is registered twice in \"{}\"", entry.text(), contents.resolver.name)
                   .note(fmt::format("the other call is {}() at {}", (*first)->method, (*first)->location.text()))
                   .help("remove one: the second call fails at run time, and the first kernel stays"),
               later.location);
      }
    }
  }

  void check_capacity(const Contents& contents) {
    const Resolver& resolver = contents.resolver;
    if (!resolver.type.capacity || contents.slots() <= *resolver.type.capacity) return;
    report(error("resolver-capacity", "\"{}\" has a capacity of {}, but {} operators are registered", resolver.name,
                 *resolver.type.capacity, contents.slots())
               .note("the last calls fail at run time")
               .help(fmt::format("make it a MicroMutableOpResolver<{}>", contents.slots())),
           resolver.location);
  }

  void check_names(const Contents& contents) {
    std::map<std::string, const Registration*> by_lower_case;
    for (const auto& [entry, calls] : contents.entries) {
      const Registration& call = *calls.front();
      const bool is_tflms_own = tflite::find_custom_kernel(entry.name) != nullptr;
      const bool is_needed =
          std::ranges::any_of(needed_, [&, &sought = entry](const auto& op) { return entry_of(op) == sought; });
      if (call.method != "AddCustom" || (is_tflms_own && is_needed)) continue;
      if (!entry.name.starts_with(prefix_)) report(custom::outside_prefix(entry.name, prefix_), call.location);
      if (const std::optional<std::string> owner = custom::reserved_by(entry.name)) {
        report(warning("name-conflict", "{} is named like {}", entry.text(), *owner)
                   .help("give it a prefix of your own; to replace a builtin's kernel, pass yours to its Add method"),
               call.location);
      }
      if (const auto [other, is_new] = by_lower_case.emplace(to_lower(entry.name), &call); !is_new) {
        report(warning("name-conflict", "\"{}\" and \"{}\" differ only in case", entry.name, *other->second->name)
                   .note("the other is registered at " + other->second->location.text())
                   .help("remove one, or give them clearly different names"),
               call.location);
      }
    }
    for (const Registration* call : contents.unnamed) {
      report(warning("unknown-registration", "cannot tell which operator this {} registers", call->method)
                 .help("name it with a string literal, a constant or a macro"),
             call->location);
    }
  }

  const NeededOperators& needed_;
  const std::vector<SourceFile>& files_;
  std::string_view prefix_;
  Diagnostics& diagnostics_;
  Firmware firmware_;
  std::optional<Firmware> with_all_macros_;
  std::set<std::pair<Location, std::string>> reported_;
};

}  // namespace

std::string check_sources(const NeededOperators& needed, const std::vector<Path>& sources, std::string_view prefix,
                          Diagnostics& diagnostics) {
  const std::vector<SourceFile> files = read_sources(sources);
  return SourceChecker(needed, files, prefix, diagnostics).run();
}

}  // namespace firn::registrations
