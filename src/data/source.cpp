#include "data/source.h"

#include <algorithm>
#include <tuple>

#include "data/csv.h"
#include "data/image.h"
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

std::vector<Path> files_below(const Path& folder) {
  std::vector<std::pair<std::string, Path>> found;
  std::error_code problem;
  for (std::filesystem::recursive_directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->path().extension() == ".npy" || has_image_extension(entry->path())) {
      found.emplace_back(natural_key(entry->path()), entry->path());
    }
  }
  if (problem) throw error("cannot-read", "cannot list the folder: {}", problem.message()).in(folder.string());
  std::ranges::sort(found);
  std::vector<Path> files;
  files.reserve(found.size());
  for (auto& [key, path] : found) files.push_back(std::move(path));
  return files;
}

Source image_source(const Path& name, const std::vector<Path>& files, const Port& input, Stacking stacking) {
  return {name.string(), std::ssize(files), stacking, true, [files, shape = input.value.shape()](int64_t index) {
            return RawSample{read_image(files[index], shape), files[index].string()};
          }};
}

Source npy_files_source(const Path& folder, const std::vector<Path>& files, const Port& input) {
  std::vector<int64_t> starts{0};
  for (const Path& file : files)
    starts.push_back(starts.back() + array_source(open_npy(file, file.string()), input).count);
  return {folder.string(), starts.back(), {Stacking::Kind::batch_axis}, false, [files, starts, input](int64_t index) {
            const auto file = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
            const Source source = array_source(open_npy(files[file], files[file].string()), input);
            if (source.count != starts[file + 1] - starts[file]) {
              throw error("bad-data", "the file changed while it was read").in(source.name);
            }
            return source.read(index - starts[file]);
          }};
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
  return {array.name, count, stacking, false, [=](int64_t index) {
            if ((index + 1) % release_period == 0) array.file->release_pages();
            return RawSample{single ? array.read() : array.slice(stacking.axis, index).read(), array.name, index};
          }};
}

Source folder_source(const Path& folder, const Port& input) {
  const std::vector<Path> files = files_below(folder);
  const auto images = std::ranges::count_if(files, has_image_extension);
  if (files.empty()) {
    throw error("bad-data", "the folder holds no samples")
        .in(folder.string())
        .help("put .npy, PNG or JPEG files in it");
  }
  if (images == 0 || images == std::ssize(files)) {
    Source source = images == 0 ? npy_files_source(folder, files, input)
                                : image_source(folder, files, input, {Stacking::Kind::batch_axis});
    source.files = files;
    return source;
  }
  throw error("bad-data", "the folder holds both images and .npy files")
      .in(folder.string())
      .help("keep one kind in it");
}

Source open_source(const Path& path, const Port& input, Diagnostics& diagnostics) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return folder_source(path, input);
  if (has_image_extension(path)) return image_source(path, {path}, input, {});
  if (path.extension() == ".npy" || MappedFile(path).bytes().starts_with("\x93NUMPY")) {
    return array_source(open_npy(path, path.string()), input);
  }
  Source table = array_source(open_csv(path, input.value.shape(), diagnostics), input);
  table.stacking = {Stacking::Kind::batch_axis};
  return table;
}

bool is_npz(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return false;
  const MappedFile file(path);
  return file.bytes().starts_with("PK\x03\x04") || file.bytes().starts_with("PK\x05\x06");
}

}  // namespace firn::data
