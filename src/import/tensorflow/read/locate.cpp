#include "import/tensorflow/read/locate.h"

#include <algorithm>

#include "import/tensorflow/read/table.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

bool is_prefix(const Path& path) { return is_file(path.string() + ".index"); }

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : Path("."); }

std::vector<std::string> files_with_extension(const Path& folder, std::string_view extension) {
  std::vector<std::string> names;
  std::error_code status;
  for (std::filesystem::directory_iterator file(folder, status), end; !status && file != end; file.increment(status)) {
    if (file->path().extension() == extension) names.push_back(file->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

/// The path in a state file may be another machine's, so only its last part counts.
Path prefix_in_state(const Path& state_file, const std::string& recorded) {
  Path prefix = folder_of(state_file) / recorded.substr(recorded.find_last_of("/\\") + 1);
  if (!is_prefix(prefix)) {
    throw error("missing-checkpoint", "the newest checkpoint is \"{}\", but {}.index is missing", recorded,
                prefix.string())
        .in(state_file.string())
        .help("copy it there, or name another one with --checkpoint PREFIX");
  }
  return prefix;
}

std::optional<Path> checkpoint_in_folder(const Path& folder) {
  if (is_prefix(folder / "variables" / "variables")) return path_inside(folder, "variables") / "variables";
  if (const Path state_file = folder / "checkpoint"; is_file(state_file)) {
    if (const auto recorded = parse_checkpoint_state(read_file(path_inside(folder, "checkpoint")))) {
      return prefix_in_state(state_file, *recorded);
    }
  }
  const std::vector<std::string> indexes = files_with_extension(folder, ".index");
  if (indexes.size() > 1) {
    throw error("missing-checkpoint", "there are {} checkpoints, and no `checkpoint` file that names one",
                indexes.size())
        .in(folder.string())
        .help(
            fmt::format("name one by its prefix, such as {}", (folder / indexes.back()).replace_extension().string()));
  }
  return indexes.empty() ? std::nullopt : std::optional((folder / indexes.front()).replace_extension());
}

std::optional<Path> checkpoint_named_by(const Path& path) {
  if (is_prefix(path)) return path;
  if (is_folder(path)) return checkpoint_in_folder(path);
  if (!is_file(path)) return std::nullopt;
  const std::string extension = path.extension().string();
  if (extension == ".index" || extension.starts_with(".data-")) return Path(path).replace_extension();
  const std::string bytes = read_file(path);
  if (const auto recorded = parse_checkpoint_state(bytes)) return prefix_in_state(path, *recorded);
  if (is_table(bytes)) {
    throw error("bad-checkpoint", "this is a checkpoint in the single-file format of TensorFlow 0.11 and older")
        .in(path.string())
        .help("restore it in TensorFlow and save it again, which writes .index and .data files");
  }
  return std::nullopt;
}

std::optional<Path> graph_in_folder(const Path& folder) {
  const std::vector<std::string> metas = files_with_extension(folder, ".meta");
  if (metas.size() == 1) return path_inside(folder, metas.front());
  for (const char* name : {"graph.pbtxt", "graph.pb"}) {
    if (is_file(folder / name)) return path_inside(folder, name);
  }
  return std::nullopt;
}

Path graph_of_checkpoint(const Path& prefix) {
  const std::string meta = prefix.filename().string() + ".meta";
  if (is_file(folder_of(prefix) / meta)) return path_inside(folder_of(prefix), meta);
  if (const std::optional<Path> graph = graph_in_folder(folder_of(prefix))) return *graph;
  throw error("missing-graph", "this checkpoint holds weights only: there is no {} with the model's graph", meta)
      .in(prefix.string())
      .help(fmt::format("give the graph as the model, with --checkpoint {}, or export a SavedModel", prefix.string()));
}

LocatedModel open_graph(const Path& path, std::optional<Path> checkpoint) {
  const std::string bytes = read_file(path);
  if (std::optional<ModelFile> file = parse_model_file(bytes)) return {path, std::move(*file), std::move(checkpoint)};
  if (bytes.starts_with("version https://git-lfs")) {
    throw error("not-a-model", "this is a Git LFS pointer, not the model").in(path.string()).help("run `git lfs pull`");
  }
  Diagnostic problem = error("bad-file", "this is not a complete TensorFlow graph: the file is damaged or cut short");
  if (std::string where = text_syntax_error(bytes); !where.empty()) problem.note(std::move(where));
  throw problem.in(path.string()).help("export, copy or download it again");
}

}  // namespace

LocatedModel open_model(const Path& path) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (is_file(path / name)) return open_graph(path_inside(path, name), std::nullopt);
  }
  if (is_file(path)) {
    if (std::optional<ModelFile> file = parse_model_file(read_file(path))) return {path, std::move(*file)};
  }
  if (const std::optional<Path> prefix = checkpoint_named_by(path)) {
    return open_graph(graph_of_checkpoint(*prefix), prefix);
  }
  if (!is_folder(path)) return open_graph(is_file(path.string() + ".meta") ? Path(path.string() + ".meta") : path, {});
  if (const std::optional<Path> graph = graph_in_folder(path)) return open_graph(*graph, std::nullopt);
  throw error("not-a-model", "this folder holds neither a SavedModel nor a checkpoint")
      .in(path.string())
      .help("name the model's file");
}

Path checkpoint_prefix(const Path& path) {
  if (path.extension() == ".meta" && is_prefix(Path(path).replace_extension())) return Path(path).replace_extension();
  if (const std::optional<Path> prefix = checkpoint_named_by(path)) return *prefix;
  throw error("missing-checkpoint", "there is no checkpoint here: {}.index is missing", path.string())
      .in(path.string())
      .help("give --checkpoint the checkpoint's prefix, such as model.ckpt-3000, or its folder");
}

std::optional<Path> checkpoint_beside(const LocatedModel& model) {
  if (model.checkpoint) return model.checkpoint;
  if (Path prefix = Path(model.path).replace_extension(); is_prefix(prefix)) return prefix;
  return checkpoint_in_folder(folder_of(model.path));
}

}  // namespace firn::tensorflow
