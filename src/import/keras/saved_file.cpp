#include "import/keras/saved_file.h"

#include <zip.h>

#include <charconv>
#include <functional>
#include <memory>

#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::keras {
namespace {

Diagnostic damaged_archive(std::string_view detail) {
  return error("bad-file", "the .keras archive is damaged or cut off: {}", detail).help("copy or save the model again");
}

/// A zip archive in memory.
class ZipArchive {
 public:
  explicit ZipArchive(std::string_view bytes) {
    zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!archive_) {
      zip_source_free(source);
      throw damaged_archive("it has no readable directory");
    }
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    if (zip_name_locate(archive_.get(), name.c_str(), 0) < 0) {
      throw error("bad-file", "the archive has no {}, so it is not a whole Keras model", name)
          .help("save the model with model.save(\"model.keras\")");
    }
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), name.c_str(), 0),
                                                                 zip_fclose);
    if (!file) throw damaged_archive(fmt::format("{}: {}", name, zip_strerror(archive_.get())));
    std::string bytes;
    std::vector<char> buffer(size_t{1} << 16);
    // Reading to the end makes libzip check the CRC.
    while (const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size())) {
      if (count < 0) throw damaged_archive(fmt::format("{}: {}", name, zip_file_strerror(file.get())));
      if (std::ssize(bytes) + count > limits::kFileBytes) {
        throw error("limit", "{} unpacks to more than {} bytes", name, with_commas(limits::kFileBytes))
            .help("use a smaller model");
      }
      bytes.append(buffer.data(), count);
    }
    return bytes;
  }

 private:
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
};

Version parse_version(const std::string& version) {
  if (!version.starts_with("2.") && !version.starts_with("3.")) {
    throw error("unsupported", "the file's Keras version is \"{}\"; firn reads Keras 2 and 3", version)
        .help("load the model in Keras 2 or 3 and save it again");
  }
  Version parsed{.generation = version[0] - '0'};
  std::from_chars(version.data() + 2, version.data() + version.size(), parsed.release);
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
  const std::string bytes = read_file(path);
  if (is_hdf5(bytes)) return open_h5(bytes);
  const ZipArchive archive(bytes);
  return open_archive([&](const std::string& name) { return archive.read(name); });
}

}  // namespace firn::keras
