// Reads variables from a checkpoint: PREFIX.index and PREFIX.data-K-of-N.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/tensorflow/graph/data_type.h"
#include "support/file.h"

namespace firn::tensorflow {

namespace wire {
class BundleEntry;
}

/// A box inside a tensor. A length of -1 is the whole axis.
struct TensorSlice {
  Shape starts;
  Shape lengths;
};

/// From a Saver's description of a partition, such as "14 5 0,14:3,2" or "14 5 -:3,2".
TensorSlice parse_slice(const std::string& description);

class Checkpoint {
 public:
  /// Reads the index. Data files are read when a tensor in them is asked for.
  explicit Checkpoint(Path prefix);

  [[nodiscard]] const Path& prefix() const { return prefix_; }
  [[nodiscard]] bool has(const std::string& key) const { return !key.empty() && index_.contains(key); }
  [[nodiscard]] std::vector<std::string> keys() const;
  /// The index, the data files that are there, and the state file.
  [[nodiscard]] std::vector<Path> files() const;
  /// The size of the index and of all the tensors that it lists.
  [[nodiscard]] int64_t stored_bytes() const;

  /// A whole tensor, put together if it is stored in slices. Verifies checksums.
  RawTensor read(const std::string& key);
  RawTensor read(const std::string& key, const TensorSlice& part);

  /// The key of a variable in a TensorFlow 2 checkpoint, if exactly one has this name.
  std::optional<std::string> key_in_object_graph(const std::string& variable);

 private:
  [[nodiscard]] wire::BundleEntry entry(const std::string& key, const std::string& name) const;
  [[nodiscard]] Path shard_path(int32_t shard) const;
  std::string_view stored(const wire::BundleEntry& entry, const std::string& name);
  RawTensor read_whole(const wire::BundleEntry& entry, const std::string& name);

  Path prefix_;
  std::map<std::string, std::string> index_;
  int64_t index_bytes_ = 0;
  int32_t shard_count_ = 1;
  std::map<int32_t, std::string> shards_;
};

}  // namespace firn::tensorflow
