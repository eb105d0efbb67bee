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

SavedFile open_h5(std::string_view bytes) {
  SavedFile file{.weights = read_hdf5(bytes)};
  const auto attribute = [&](const std::string& key) {
    const auto found = file.weights.attributes.find(key);
    return found == file.weights.attributes.end() || found->second.empty() ? "" : found->second.front();
  };
  const std::string config = attribute("@model_config");
  if (config.empty()) {
    throw error("no-model", "the file holds weights only, without the model that they belong to")
        .note("save_weights() and ModelCheckpoint(save_weights_only=True) write such files")
        .help("build the model in Keras, call load_weights(), and save it with model.save(\"model.keras\")");
  }
  const std::string version = attribute("@keras_version");
  file.version = parse_version(version.empty() ? attribute("model_weights@keras_version") : version);
  file.model = parse_config(config);
  return file;
}

}  // namespace

SavedFile open_saved_file(const Path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return open_archive([&](const std::string& name) { return read_file(path_inside(path, name)); });
  }
  std::string bytes = read_file(path);
  if (is_hdf5(bytes)) return open_h5(bytes);
  const ZipArchive archive(std::move(bytes), ".keras");
  return open_archive([&](const std::string& name) {
    if (archive.has(name)) return archive.read(name);
    throw error("bad-file", "the archive has no {}, so it is not a whole Keras model", name)
        .help("save the model with model.save(\"model.keras\")");
  });
}

}  // namespace firn::keras
