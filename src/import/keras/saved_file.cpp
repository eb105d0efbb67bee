#include "import/keras/saved_file.h"

#include <charconv>
#include <functional>

#include "import/common/zip_archive.h"
#include "support/diagnostics.h"

namespace firn::keras {
namespace {

Version parse_version(const std::string& version) {
  if (!version.starts_with("2.") && !version.starts_with("3.")) {
    throw error("unsupported", "the file's Keras version is \"{}\"; firn reads Keras 2 and 3", version)
        .help("load the model in Keras 2 or 3 and save it again");
  }
  Version parsed{.generation = version[0] - '0'};
  std::from_chars(version.data() + 2, version.data() + version.size(), parsed.release);
  parsed.predates_tensorflow2 = !parsed.is_keras3() && parsed.release < 4 && !version.ends_with("-tf");
  return parsed;
}

SavedFile open_archive(const std::function<std::string(const std::string&)>& member) {
  SavedFile file{.is_archive = true, .model = parse_config(member("config.json"))};
  file.version = parse_version(parse_config(member("metadata.json"))["keras_version"].string);
  file.weights = read_hdf5(member("model.weights.h5"));
  return file;
}

std::string text_attribute(const Hdf5File& file, const std::string& key) {
  const auto found = file.attributes.find(key);
  return found == file.attributes.end() || found->second.empty() ? "" : found->second.front();
}

constexpr const char* kSaveWhole =
    "build the model in Keras, call load_weights(), and save it with model.save(\"model.keras\")";
/// What follows NAME in the name of the weights that go with NAME.json.
constexpr std::string_view kWeightEndings[] = {".h5",         ".hdf5",         "_weights.h5",  "-weights.h5",
                                               ".weights.h5", "_weights.hdf5", ".weights.hdf5"};

/// The files beside `path` that complete it: weights for an architecture, or else an architecture for weights.
std::vector<Path> companions_of(const Path& path, bool is_architecture) {
  const std::string name = path.filename().string();
  std::vector<Path> found;
  for (const std::string_view ending : kWeightEndings) {
    if (!is_architecture && !name.ends_with(ending)) continue;
    const Path other = path.parent_path() / (is_architecture ? path.stem().string() + std::string(ending)
                                                             : name.substr(0, name.size() - ending.size()) + ".json");
    if (std::error_code ignored; std::filesystem::is_regular_file(other, ignored)) found.push_back(other);
  }
  return found;
}

/// What Keras 2's to_json() and save_weights() wrote.
SavedFile open_pair(const Path& architecture, Hdf5File weights) {
  SavedFile file{.model = parse_config(read_file(architecture)), .weights = std::move(weights)};
  const Config& version = file.model["keras_version"];
  if (version.is_text()) file.version = parse_version(version.string);
  if (!version.is_text() || file.version.is_keras3()) {
    throw error("no-model", "{} is not what Keras 2's to_json() writes", architecture.filename().string())
        .help(kSaveWhole);
  }
  if (text_attribute(file.weights, "@model_config").empty()) file.layer_groups = "";
  return file;
}

SavedFile open_architecture(const Path& path, const ImportOptions& options) {
  const std::vector<Path> found = options.checkpoint ? std::vector{*options.checkpoint} : companions_of(path, true);
  if (found.size() != 1) {
    throw error("no-weights", "the file holds the model's layers only, and {} is named like it",
                found.empty() ? "no file of weights" : "more than one file of weights")
        .help("give the .h5 file from save_weights() with --checkpoint");
  }
  options.note_file(found.front());
  return open_pair(path, read_hdf5(read_file(found.front())));
}

SavedFile open_h5(const Path& path, std::string_view bytes, const ImportOptions& options) {
  SavedFile file{.weights = read_hdf5(bytes)};
  const std::string config = text_attribute(file.weights, "@model_config");
  if (config.empty()) {
    const std::vector<Path> found = companions_of(path, false);
    if (found.size() != 1) {
      throw error("no-model", "the file holds weights only, without the model that they belong to")
          .note("save_weights() and ModelCheckpoint(save_weights_only=True) write such files")
          .note("with a file from Keras 2's to_json(), give that as the model, and this one with --checkpoint")
          .help(kSaveWhole);
    }
    options.note_file(found.front());
    return open_pair(found.front(), std::move(file.weights));
  }
  const std::string version = text_attribute(file.weights, "@keras_version");
  file.version = parse_version(version.empty() ? text_attribute(file.weights, "model_weights@keras_version") : version);
  file.model = parse_config(config);
  return file;
}

}  // namespace

SavedFile open_saved_file(const Path& path, const ImportOptions& options) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  std::string bytes = is_folder ? "" : read_file(path);
  const size_t start = bytes.find_first_not_of(" \t\r\n");
  if (start != std::string::npos && bytes[start] == '{' && !is_hdf5(bytes)) return open_architecture(path, options);
  if (options.checkpoint) {
    throw error("bad-option", "--checkpoint is for TensorFlow graphs and Keras's to_json(), but this file has weights")
        .help("drop the option");
  }
  if (is_folder) return open_archive([&](const std::string& name) { return read_file(path_inside(path, name)); });
  if (is_hdf5(bytes)) return open_h5(path, bytes, options);
  const ZipArchive archive(std::move(bytes), ".keras");
  return open_archive([&](const std::string& name) {
    if (archive.has(name)) return archive.read(name);
    throw error("bad-file", "the archive has no {}, so it is not a whole Keras model", name)
        .help("save the model with model.save(\"model.keras\")");
  });
}

}  // namespace firn::keras
