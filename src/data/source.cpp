#include "data/source.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/csv/csv.h"
#include "data/image.h"
#include "data/sound.h"
#include "support/text.h"

namespace firn::data {
namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::optional<Stacking> find_stacking(const Shape& array, const Shape& sample) {
  if (array == sample) return Stacking{};
  const Shape rest(array.begin() + (array.empty() ? 0 : 1), array.end());
  if (rest == sample) return Stacking{Stacking::Kind::new_axis};
  for (size_t axis = 0; axis < array.size(); ++axis) {
    Shape one = array;
    one[axis] = 1;
    // A batch comes first, or second in a sequence. Further back, a size that differs is a wrong channel count.
    const bool is_batch = axis == 0 || (axis == 1 && array.size() == 3 && array[0] > 1);
    if (one == sample && is_batch) return Stacking{Stacking::Kind::batch_axis, axis};
  }
  // Axes of size 1 do not change the order of the elements, so they may be left out.
  if (without_ones(array) == without_ones(sample)) return Stacking{};
  if (without_ones(rest) == without_ones(sample)) return Stacking{Stacking::Kind::batch_axis};
  return std::nullopt;
}

Diagnostic shape_mismatch(const Array& array, const Port& input) {
  Diagnostic problem = error("bad-data", "the array's shape is {}, but the input \"{}\" has shape {}",
                             to_string(array.shape), input.name, to_string(input.value.shape()))
                           .in(array.name);
  const Shape wanted = without_ones(input.value.shape());
  const Shape got = without_ones(array.shape);
  if (got.size() >= wanted.size() && std::is_permutation(wanted.rbegin(), wanted.rend(), got.rbegin())) {
    problem.note("the sizes agree but for their order: one of the two may be channels-first");
  }
  return problem.help("pass one sample of that shape, or many along a first axis");
}

/// Orders "2.npy" before "10.npy", since a stateful model takes the files as consecutive steps.
std::string natural_key(const Path& path) {
  constexpr size_t kDigits = 20;
  std::string key;
  std::string digits;
  for (const char c : path.string() + '/') {
    if (c >= '0' && c <= '9') {
      digits.push_back(c);
      continue;
    }
    if (!digits.empty()) key += std::string(kDigits - std::min(kDigits, digits.size()), '0') + digits;
    digits.clear();
    key.push_back(c);
  }
  return key;
}

enum class FileKind : uint8_t { other, npy, image, wav, csv };

FileKind kind_by_name(const Path& path) {
  const std::string ending = to_lower(path.extension().string());
  if (has_image_extension(path)) return FileKind::image;
  if (ending == ".npy") return FileKind::npy;
  if (ending == ".wav") return FileKind::wav;
  return ending == ".csv" ? FileKind::csv : FileKind::other;
}

/// In natural order, and without hidden ones.
std::map<FileKind, std::vector<Path>> files_below(const Path& folder) {
  std::vector<std::pair<std::string, Path>> found;
  std::error_code problem;
  for (std::filesystem::recursive_directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (kind_by_name(entry->path()) != FileKind::other) {
      found.emplace_back(natural_key(entry->path()), entry->path());
    }
  }
  if (problem) throw error("cannot-read", "cannot list the folder: {}", problem.message()).in(folder.string());
  std::ranges::sort(found);
  std::map<FileKind, std::vector<Path>> files;
  for (const auto& [key, path] : found) files[kind_by_name(path)].push_back(path);
  return files;
}

Source image_source(const Path& name, const std::vector<Path>& files, const Port& input) {
  const auto read = [files, shape = input.value.shape()](size_t file, int64_t /*index*/) {
    return RawSample{read_image(files[file], shape), files[file].string()};
  };
  Source source = joined_source(name, files, std::vector<int64_t>(files.size(), 1), read);
  source.medium = Medium::images;
  return source;
}

/// Each file is open only while it is read, since there may be more than a process can map.
Source npy_files_source(const Path& folder, const std::vector<Path>& files, const Port& input) {
  std::vector<int64_t> counts;
  for (const Path& file : files) counts.push_back(array_source(open_npy(file, file.string()), input).count);
  return joined_source(folder, files, counts, [files, counts, input](size_t file, int64_t index) {
    const Source source = array_source(open_npy(files[file], files[file].string()), input);
    if (source.count != counts[file]) throw error("bad-data", "the file changed while it was read").in(source.name);
    return source.read(index);
  });
}

Source csv_files_source(const Path& name, const std::vector<Path>& files, const Sink& sink) {
  std::vector<Source> tables;
  std::vector<int64_t> counts;
  std::vector<std::string> labels;
  std::set<std::string> said;  // the files of a folder mostly have the same columns
  std::vector<std::string> features;
  for (const Path& file : files) {
    Diagnostics found;
    const CsvSamples table = open_csv(file, sink.input.value.shape(), sink.options, found);
    for (const Diagnostic& message : found.all()) {
      if (said.insert(message.message).second) sink.diagnostics.add(message);
    }
    if (features.empty()) features = table.features;
    if (features != table.features && std::ranges::is_permutation(features, table.features)) {
      throw error("bad-data", "the columns are {}, but in earlier files {}", join(table.features), join(features))
          .in(file.string())
          .help("give their names in the model's order with --columns");
    }
    counts.push_back(tables.emplace_back(array_source(table.array, sink.input)).count);
    labels.insert(labels.end(), table.labels.begin(), table.labels.end());
  }
  Source source =
      joined_source(name, files, counts, [tables](size_t file, int64_t index) { return tables[file].read(index); });
  if (!labels.empty()) source.labels = std::move(labels);
  return source;
}

/// Recordings and tables that lie beside arrays or images are taken for what those were made from, or their labels.
Source folder_source(const Path& folder, const Sink& sink) {
  const std::map<FileKind, std::vector<Path>> found = files_below(folder);
  if (found.empty()) {
    throw error("bad-data", "the folder holds no samples")
        .in(folder.string())
        .help("put .npy, PNG, JPEG, WAV or CSV files in it");
  }
  if (found.contains(FileKind::npy) && found.contains(FileKind::image)) {
    throw error("bad-data", "the folder holds both images and .npy files")
        .in(folder.string())
        .help("keep one kind in it");
  }
  const auto& [kind, files] = *found.begin();
  for (const Path& file : files) sink.options.note_file(file);
  if (kind == FileKind::csv) return csv_files_source(folder, files, sink);
  Source source = kind == FileKind::npy     ? npy_files_source(folder, files, sink.input)
                  : kind == FileKind::image ? image_source(folder, files, sink.input)
                                            : sound_source(folder, files, sink);
  if (!sink.options.label_column.empty()) source.labels.clear();  // the folders are not what was asked for
  return source;
}

}  // namespace

Source array_source(const Array& array, const Port& input) {
  const std::optional<Stacking> found = find_stacking(array.shape, input.value.shape());
  if (!found) throw shape_mismatch(array, input);
  const Stacking stacking = *found;
  const bool single = stacking.kind == Stacking::Kind::none;
  const int64_t count = single ? 1 : array.shape[stacking.axis];
  if (count == 0) throw error("bad-data", "the array holds no samples").in(array.name).help("pass at least one");

  constexpr int64_t kResidentBytes = 1 << 20;
  const int64_t release_period = 1 + kResidentBytes / std::max<int64_t>(input.value.type().bytes(), 1);
  return {array.name, count, stacking, [=](int64_t index) {
            if ((index + 1) % release_period == 0) array.file->release_pages();
            return RawSample{single ? array.read() : array.slice(stacking.axis, index).read(), array.name, index};
          }};
}

Source joined_source(const Path& name, const std::vector<Path>& files, const std::vector<int64_t>& counts,
                     std::function<RawSample(size_t file, int64_t index)> read) {
  std::vector<int64_t> starts{0};
  std::vector<std::string> labels;
  for (size_t i = 0; i < files.size(); ++i) {
    starts.push_back(starts.back() + counts[i]);
    const Path below = files[i].lexically_relative(name);
    if (below.has_parent_path()) labels.insert(labels.end(), counts[i], below.begin()->string());
  }
  if (std::ssize(labels) != starts.back()) labels.clear();
  const auto read_any = [starts, read = std::move(read)](int64_t index) {
    const auto file = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
    return read(file, index - starts[file]);
  };
  return {name.string(), starts.back(), {Stacking::Kind::batch_axis}, read_any, Medium::numbers, labels};
}

Source open_source(const Path& path, const Sink& sink) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return folder_source(path, sink);
  const FileKind kind = kind_by_name(path);
  if (kind == FileKind::image) {
    Source image = image_source(path, {path}, sink.input);
    image.stacking = {};
    return image;
  }
  const MappedFile file(path);
  if (kind == FileKind::npy || file.bytes().starts_with("\x93NUMPY")) {
    return array_source(open_npy(path, path.string()), sink.input);
  }
  if (kind == FileKind::wav || is_wav(file.bytes())) return sound_source(path, {path}, sink);
  return csv_files_source(path, {path}, sink);
}

bool is_npz(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return false;
  const MappedFile file(path);
  return file.bytes().starts_with("PK\x03\x04") || file.bytes().starts_with("PK\x05\x06");
}

}  // namespace firn::data
