#include "custom/registry.h"

#include <algorithm>

#include "support/text.h"

namespace firn::custom {
namespace {

void collect_definition_files(const Path& folder, bool with_subfolders, std::vector<Path>& files) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) continue;
    if (entry->path().extension() == ".toml") {
      files.push_back(path_inside(folder, entry->path().filename().string()));
    } else if (with_subfolders && entry->is_directory(ignored) && !entry->is_symlink(ignored)) {
      collect_definition_files(entry->path(), false, files);
    }
  }
  if (failure)
    throw error("bad-option", "cannot read this folder for --ops: {}", failure.message()).in(folder.string());
}

std::vector<Path> definition_files(const Path& folder) {
  std::vector<Path> files;
  collect_definition_files(folder, true, files);
  if (files.empty()) {
    throw error("bad-option", "--ops names a folder without any definition (*.toml)")
        .in(folder.string())
        .help("start one with `firn op new NAME -o DIR`");
  }
  std::ranges::sort(files);
  return files;
}

/// Why the two cannot stand together, or "".
std::string conflict_between(const Definition& a, const Definition& b) {
  if (a.name == b.name && a.version != b.version) {
    return fmt::format("\"{}\" is defined in two versions, {} and {}, but TFLM looks an operator up by name alone",
                       a.name, a.version, b.version);
  }
  if (a.name == b.name) return fmt::format("\"{}\" is defined twice", a.name);
  if (to_lower(identifier(a.name)) == to_lower(identifier(b.name))) {
    return fmt::format("the names \"{}\" and \"{}\" differ only in {}", a.name, b.name,
                       to_lower(a.name) == to_lower(b.name) ? "case" : "punctuation");
  }
  for (const std::string& name : a.source.names) {
    if (a.source.text != b.source.text && b.source.names.contains(name)) {
      return fmt::format("the C files of \"{}\" and \"{}\" both define \"{}\"", a.name, b.name, name);
    }
  }
  return "";
}

}  // namespace

Registry Registry::load(const std::vector<Path>& folders, Diagnostics& diagnostics) {
  Registry registry;
  std::set<Path> seen;
  for (const Path& folder : folders) {
    std::vector<Path> files;
    diagnostics.attempt([&] { files = definition_files(folder); });
    for (const Path& file : files) {
      if (std::error_code ignored; !seen.insert(std::filesystem::weakly_canonical(file, ignored)).second) continue;
      diagnostics.attempt([&] { registry.add(read_definition(file)); });
    }
  }
  diagnostics.stop_on_errors();
  return registry;
}

void Registry::add(Definition definition) {
  for (const auto& earlier : definitions_) {
    if (const std::string conflict = conflict_between(*earlier, definition); !conflict.empty()) {
      throw error("name-conflict", "{}", conflict)
          .in(definition.file.string())
          .note(fmt::format("the other definition is {}", earlier->file.string()))
          .help("rename or remove one of them");
    }
  }
  definitions_.push_back(std::make_shared<const Definition>(std::move(definition)));
}

std::shared_ptr<const Definition> Registry::find(std::string_view name) const {
  const auto found = std::ranges::find_if(definitions_, [&](const auto& known) { return known->name == name; });
  return found != definitions_.end() ? *found : nullptr;
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> all;
  for (const auto& definition : definitions_) all.push_back(definition->name);
  return all;
}

std::shared_ptr<const Definition> find_definition(const std::shared_ptr<const Registry>& registry,
                                                  std::string_view name) {
  return registry ? registry->find(name) : nullptr;
}

Diagnostic undefined_operator(const std::shared_ptr<const Registry>& registry, const std::string& name) {
  Diagnostic problem = error("unknown-custom-op", "the custom operator \"{}\" has no definition", name);
  for (const std::string& near : near_matches(name, registry ? registry->names() : std::vector<std::string>{})) {
    problem.note(fmt::format("--ops defines \"{}\"; names must match exactly, case included", near));
  }
  return problem.help(fmt::format("start one with `firn op new {} -o DIR`, and pass --ops DIR", name));
}

std::optional<std::string> undefined_operator_name(const Diagnostic& problem) {
  if (problem.code != "unknown-custom-op") return std::nullopt;
  const size_t first = problem.message.find('"') + 1;
  return problem.message.substr(first, problem.message.rfind('"') - first);
}

}  // namespace firn::custom
