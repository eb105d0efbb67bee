#include "import/tensorflow/read/checkpoint.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "import/tensorflow/graph/wire.pb.h"
#include "import/tensorflow/read/table.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::tensorflow {
namespace {

constexpr const char* kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

Diagnostic damaged_variable(const std::string& name, std::string_view what) {
  return error("bad-checkpoint", "the variable \"{}\" is damaged: {}", name, what).help("copy the checkpoint again");
}

/// A number in as few bytes as hold it, after as many one bits as there are bytes. It is -1 or below 2^48.
std::string ordered_signed(int64_t number) {
  if (number < 0) return "\x7f";
  int bytes = 1;
  while (number >> (7 * bytes - 1) != 0) ++bytes;
  const uint64_t code = static_cast<uint64_t>(number) | ((uint64_t{1} << bytes) - 1) << (7 * bytes);
  std::string text;
  for (int i = bytes; i-- > 0;) text += static_cast<char>(code >> (8 * i));
  return text;
}

/// The key under which one slice of a tensor is stored. The rank is from 1 to 255.
std::string slice_key(const std::string& name, const TensorSlice& slice) {
  std::string key = '\0' + name + '\0' + "\1\1" + static_cast<char>(slice.starts.size());
  for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
    key += ordered_signed(slice.starts[axis]) + ordered_signed(slice.lengths[axis]);
  }
  return key;
}

/// The slice's shape. Throws unless it lies inside `whole`.
Shape shape_of_slice(const TensorSlice& slice, const Shape& whole, const std::string& name) {
  Shape shape = slice.lengths;
  bool fits = shape.size() == whole.size() && !whole.empty() && std::ssize(whole) <= limits::kRank;
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    if (shape[axis] == -1) shape[axis] = whole[axis];
    const int64_t start = slice.starts[axis];
    fits = start >= 0 && start <= whole[axis] && shape[axis] >= 0 && shape[axis] <= whole[axis] - start;
  }
  if (!fits) {
    throw error("variable-mismatch", "a part of the variable \"{}\" lies outside its stored shape {}", name,
                to_string(whole))
        .help("use the checkpoint that was saved from this graph");
  }
  return shape;
}

/// Calls `copy(offset in the whole, offset in the part, bytes)` for each row of a part.
template <typename Copy>
void for_each_row(const RawTensor& whole, const RawTensor& part, const Shape& starts, Copy copy) {
  const int64_t width = element_size(whole.type);
  const Shape whole_strides = strides_of(whole.shape);
  const Shape part_strides = strides_of(part.shape);
  for (int64_t first = 0; first * width < std::ssize(part.bytes); first += part.shape.back()) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < starts.size(); ++axis) {
      offset += (starts[axis] + first / part_strides[axis] % part.shape[axis]) * whole_strides[axis];
    }
    copy(offset * width, first * width, part.shape.back() * width);
  }
}

RawTensor zeroed_like(const wire::BundleEntry& entry) {
  RawTensor tensor{static_cast<DataType>(entry.dtype())};
  for (const auto& dim : entry.shape().dim()) tensor.shape.push_back(dim.size());
  tensor.bytes.resize(byte_size(tensor.type, tensor.shape));
  return tensor;
}

}  // namespace

TensorSlice parse_slice(const std::string& description) {
  const auto number = [&](const std::string& text) {
    int64_t value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
      throw error("bad-graph", "the partition \"{}\" of a variable is malformed", description);
    }
    return value;
  };
  TensorSlice slice;
  for (const std::string& extent : split(description.substr(description.rfind(' ') + 1), ':')) {
    const bool whole = extent == "-";
    slice.starts.push_back(whole ? 0 : number(extent));
    slice.lengths.push_back(whole ? -1 : number(extent.substr(extent.find(',') + 1)));
  }
  return slice;
}

Checkpoint::Checkpoint(Path prefix) : prefix_(std::move(prefix)) {
  const Path path = prefix_.string() + ".index";
  try {
    const std::string bytes = read_file(path_inside(path.parent_path(), path.filename().string()));
    index_bytes_ = std::ssize(bytes);
    index_ = read_table(bytes);
    wire::BundleHeader header;
    if (!header.ParseFromString(index_[""]) || header.num_shards() < 1) {
      throw error("bad-checkpoint", "the checkpoint's index has no header").help("copy the checkpoint again");
    }
    if (header.endianness() != 0) {
      throw error("bad-checkpoint", "the checkpoint is big-endian").help("save it on a little-endian machine");
    }
    shard_count_ = header.num_shards();
  } catch (Diagnostic& problem) {
    throw problem.in(path.string());
  }
}

std::vector<std::string> Checkpoint::keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : index_) {
    if (!key.empty() && key.front() != '\0') names.push_back(key);
  }
  return names;
}

std::vector<Path> Checkpoint::files() const {
  std::vector<Path> paths = {prefix_.string() + ".index", prefix_.parent_path() / "checkpoint"};
  std::error_code ignored;
  for (int32_t shard = 0; shard < shard_count_ && std::filesystem::exists(shard_path(shard), ignored); ++shard) {
    paths.push_back(shard_path(shard));
  }
  return paths;
}

int64_t Checkpoint::stored_bytes() const {
  int64_t total = index_bytes_;
  for (const auto& [key, value] : index_) {
    wire::BundleEntry listed;
    if (!key.empty() && listed.ParseFromString(value)) total += std::clamp<int64_t>(listed.size(), 0, INT32_MAX);
  }
  return total;
}

wire::BundleEntry Checkpoint::entry(const std::string& key, const std::string& name) const {
  wire::BundleEntry result;
  if (!has(key) || !result.ParseFromString(index_.at(key))) {
    throw damaged_variable(name, "its entry in the index is missing or malformed").in(prefix_.string() + ".index");
  }
  return result;
}

Path Checkpoint::shard_path(int32_t shard) const {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix_.string(), shard, shard_count_);
}

std::string_view Checkpoint::stored(const wire::BundleEntry& entry, const std::string& name) {
  const Path path = shard_path(entry.shard_id());
  if (!shards_.contains(entry.shard_id())) {
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
      throw error("missing-shard", "this part of the checkpoint is missing; it holds the variable \"{}\"", name)
          .in(path.string())
          .help(fmt::format("copy all {} data files of the checkpoint", shard_count_));
    }
    shards_[entry.shard_id()] = read_file(path_inside(path.parent_path(), path.filename().string()));
  }
  const std::string_view shard = shards_[entry.shard_id()];
  if (entry.offset() < 0 || entry.offset() > std::ssize(shard) || entry.size() < 0 ||
      entry.size() > std::ssize(shard) - entry.offset()) {
    throw damaged_variable(name, "the file is cut short").in(path.string());
  }
  return shard.substr(entry.offset(), entry.size());
}

RawTensor Checkpoint::read_whole(const wire::BundleEntry& entry, const std::string& name) {
  const std::string_view bytes = stored(entry, name);
  RawTensor tensor = zeroed_like(entry);
  if (bytes.size() != tensor.bytes.size() || masked_crc32c(bytes) != entry.crc32c()) {
    throw damaged_variable(name, "its size or its checksum (CRC) does not match")
        .in(shard_path(entry.shard_id()).string());
  }
  tensor.bytes = bytes;
  return tensor;
}

RawTensor Checkpoint::read(const std::string& key) {
  const wire::BundleEntry listed = entry(key, key);
  if (listed.slices().empty()) return read_whole(listed, key);

  RawTensor whole = zeroed_like(listed);
  std::string covered(whole.bytes.size(), 0);
  for (const auto& stored_slice : listed.slices()) {
    TensorSlice slice;
    for (const auto& extent : stored_slice.extent()) {
      slice.starts.push_back(extent.start());
      slice.lengths.push_back(extent.has_length() ? extent.length() : -1);
    }
    const Shape shape = shape_of_slice(slice, whole.shape, key);
    const RawTensor part = read_whole(entry(slice_key(key, slice), key), key);
    if (part.shape != shape || part.type != whole.type) throw damaged_variable(key, "a slice has the wrong shape");
    for_each_row(whole, part, slice.starts, [&](int64_t in_whole, int64_t in_part, int64_t bytes) {
      if (covered[in_whole] != 0) throw damaged_variable(key, "its slices overlap");
      std::memcpy(&whole.bytes[in_whole], &part.bytes[in_part], bytes);
      std::memset(&covered[in_whole], 1, bytes);
    });
  }
  if (covered.find('\0') != std::string::npos) throw damaged_variable(key, "some of its slices were not saved");
  return whole;
}

RawTensor Checkpoint::read(const std::string& key, const TensorSlice& part) {
  const RawTensor whole = read(key);
  RawTensor result{whole.type, shape_of_slice(part, whole.shape, key)};
  result.bytes.resize(byte_size(result.type, result.shape));
  for_each_row(whole, result, part.starts, [&](int64_t in_whole, int64_t in_part, int64_t bytes) {
    std::memcpy(&result.bytes[in_part], &whole.bytes[in_whole], bytes);
  });
  return result;
}

std::optional<std::string> Checkpoint::key_in_object_graph(const std::string& variable) {
  if (!has(kObjectGraphKey)) return std::nullopt;
  // A stored string is its length, a checksum of the length, and its bytes.
  std::string_view bytes = stored(entry(kObjectGraphKey, kObjectGraphKey), kObjectGraphKey);
  const uint64_t length = take_varint(bytes);
  wire::ObjectGraph objects;
  if (length > bytes.size() || !objects.ParseFromString(std::string(bytes.substr(bytes.size() - length)))) {
    throw damaged_variable(kObjectGraphKey, "it is not a list of objects");
  }
  std::vector<std::string> found;
  for (const auto& object : objects.nodes()) {
    for (const auto& value : object.attributes()) {
      if (value.full_name() == variable) found.push_back(value.checkpoint_key());
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

}  // namespace firn::tensorflow
