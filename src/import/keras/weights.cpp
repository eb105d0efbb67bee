#include "import/keras/weights.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "import/keras/layers/table.h"
#include "import/keras/toolkit.h"
#include "support/text.h"

namespace firn::keras {
namespace {

Diagnostic weights_do_not_fit(const std::string& detail) {
  return error("bad-weights", "the file's weights do not fit the model: {}", detail)
      .help("load the model in Keras and save it again");
}

// .keras: a layer's path is made of class names and counters, and its variables are numbered.

/// As Keras does it: "PReLU" gives "p_re_lu", and "Conv2DTranspose" gives "conv2d_transpose".
std::string snake_case(const std::string& name) {
  const auto is_lower = [&](size_t i) { return i < name.size() && name[i] >= 'a' && name[i] <= 'z'; };
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && name[i] >= 'A' && name[i] <= 'Z' && (is_lower(i - 1) || is_lower(i + 1))) result += '_';
    result += name[i];
  }
  return to_lower(result);
}

class ArchiveWeights {
 public:
  explicit ArchiveWeights(const SavedFile& file) : file_(file) {}

  /// `path` ends with a slash, or is empty.
  void attach(Layer& layer, const std::string& path) {
    if (layer.role == Layer::Role::model) return attach_model(layer, path);
    if (layer.class_name == "StackedRNNCells") return attach_list(layer, path + "cells/");
    if (technique_of(layer) != Technique::none) return attach_toolkit_wrapper(layer, path);
    if (layer.class_name.ends_with("Bidirectional") && layer.children.size() == 2) {
      attach(layer.children[0], path + "forward_layer/");
      attach(layer.children[1], path + "backward_layer/");
    } else if (!layer.children.empty()) {
      attach(layer.children[0], path + (layer.class_name == "RNN" ? "cell/" : "layer/"));
    } else {
      attach_variables(layer, path);
    }
  }

 private:
  [[nodiscard]] bool has_below(const std::string& prefix) const {
    const auto next = file_.weights.datasets.lower_bound(prefix);
    return next != file_.weights.datasets.end() && next->first.starts_with(prefix);
  }

  void attach_model(Layer& model, const std::string& path) {
    const std::string early = path + "_layer_checkpoint_dependencies/";  // Keras 2.12 and 2.13
    attach_list(model, has_below(early) ? early : path + "layers/");
  }

  /// A wrapper lists the kernels that it treats before its own weights, and unless it prunes, only it has them.
  void attach_toolkit_wrapper(Layer& wrapper, const std::string& path) {
    attach(wrapper.children.front(), path + "layer/");
    const std::vector<Tensor> listed = variables_at(path);
    try {
      const Technique technique = technique_of(wrapper);
      const std::vector<WeightPlace> kernels = treated_kernels(wrapper, wrapper.children.front());
      const size_t own = own_weight_count(wrapper);
      if (listed.size() < kernels.size() + own) throw weights_do_not_fit("the wrapper has too few");
      wrapper.weights.assign(listed.end() - static_cast<ptrdiff_t>(own), listed.end());
      for (size_t i = 0; technique != Technique::pruning && i < kernels.size(); ++i) {
        // Clustering follows each kernel with its centroids.
        if (technique == Technique::clustering) wrapper.weights[i] = listed[2 * i + 1];
        std::vector<Tensor>& inner = kernels[i].layer->weights;
        inner.insert(inner.begin() + static_cast<ptrdiff_t>(std::min(kernels[i].index, inner.size())), listed[2 * i]);
      }
      // The step comes first. Training that preserves clusters puts further weights between it and the ranges.
      if (technique == Technique::quantization) wrapper.weights.front() = Tensor::scalar(0);
    } catch (Diagnostic& problem) {
      wrapper.weight_problem = std::move(problem);
    }
  }

  void attach_list(Layer& model, const std::string& list) {
    std::map<std::string, int> seen;
    for (Layer& layer : model.children) {
      if (layer.role == Layer::Role::operation) continue;
      const std::string name = snake_case(layer.class_name);
      const int count = seen[name]++;
      attach(layer, count == 0 ? fmt::format("{}{}/", list, name) : fmt::format("{}{}_{}/", list, name, count));
    }
  }

  [[nodiscard]] std::vector<Tensor> variables_at(const std::string& path) const {
    std::vector<Tensor> variables;
    for (;;) {
      const auto found = file_.weights.datasets.find(fmt::format("{}vars/{}", path, variables.size()));
      if (found == file_.weights.datasets.end()) return variables;
      variables.push_back(found->second);
    }
  }

  void attach_variables(Layer& layer, const std::string& path) {
    for (const char* part : {"", "cell/", "batchnorm/", "query_dense/", "_query_dense/", "key_dense/", "_key_dense/",
                             "value_dense/", "_value_dense/", "output_dense/", "_output_dense/"}) {
      std::ranges::copy(variables_at(path + part), std::back_inserter(layer.weights));
    }
    // A layer that several nested models share is stored where it first appears. Even its empty group is left out.
    std::vector<const Layer*>& namesakes = stored_[{layer.class_name, layer.name}];
    if (!layer.weights.empty()) {
      namesakes.push_back(&layer);
    } else if (namesakes.size() == 1) {
      layer.weights = namesakes.front()->weights;
    }
  }

  const SavedFile& file_;
  std::map<std::pair<std::string, std::string>, std::vector<const Layer*>> stored_;
};

// .h5: each layer of the outermost model has one list of weights, the trainable ones of all its parts first.

struct WeightSlot {
  Layer* layer;
  size_t index;
  bool is_statistic;  // never trained, like a moving mean
};

struct WeightOrder {
  std::vector<WeightSlot> trainable;
  std::vector<WeightSlot> fixed;

  [[nodiscard]] std::vector<WeightSlot> all() const {
    std::vector<WeightSlot> slots = trainable;
    slots.insert(slots.end(), fixed.begin(), fixed.end());
    return slots;
  }
};

/// Turns the order of a wrapper's layer into that of the wrapper.
void add_toolkit_weights(Layer& wrapper, WeightOrder& order) {
  const bool clusters = technique_of(wrapper) == Technique::clustering;
  size_t own = 0;
  // These wrappers take the kernels away from their layer, and list them after its other weights.
  if (clusters || wrapper.class_name == "QuantizeWrapper") {
    for (const WeightPlace& kernel : treated_kernels(wrapper, wrapper.children.front())) {
      const auto is_kernel = [&](const WeightSlot& slot) {
        return slot.layer == kernel.layer && slot.index == kernel.index;
      };
      std::erase_if(order.trainable, is_kernel);
      std::erase_if(order.fixed, is_kernel);
      order.trainable.push_back({kernel.layer, kernel.index, false});
      if (clusters) order.trainable.push_back({&wrapper, own++, false});
    }
  }
  for (const size_t count = own_weight_count(wrapper); own < count; ++own) order.fixed.push_back({&wrapper, own, true});
}

WeightOrder weight_order(Layer& layer, bool is_keras3, bool inside_frozen) {
  const bool frozen = !layer.config["trainable"].flag_or(true);
  WeightOrder order;
  const WeightCount count = weight_count(layer);
  for (size_t i = 0; i < count.trainable + count.statistics; ++i) {
    const bool is_statistic = i >= count.trainable;
    (is_statistic || inside_frozen ? order.fixed : order.trainable).push_back({&layer, i, is_statistic});
  }
  for (Layer& child : layer.children) {
    const WeightOrder part = weight_order(child, is_keras3, inside_frozen);
    order.trainable.insert(order.trainable.end(), part.trainable.begin(), part.trainable.end());
    order.fixed.insert(order.fixed.end(), part.fixed.begin(), part.fixed.end());
  }
  if (technique_of(layer) != Technique::none) {
    add_toolkit_weights(layer, order);
    return order;
  }
  // In Keras 3 each variable has its own flag, which a container's does not override.
  const bool overrides = !is_keras3 || layer.role != Layer::Role::model;
  return frozen && overrides ? WeightOrder{.fixed = order.all()} : order;
}

/// A list too long for one attribute is continued in "name0", "name1" and so on.
std::vector<std::string> attribute_list(const Hdf5File& file, const std::string& key) {
  if (const auto whole = file.attributes.find(key); whole != file.attributes.end()) return whole->second;
  std::vector<std::string> list;
  for (int index = 0;; ++index) {
    const auto part = file.attributes.find(key + std::to_string(index));
    if (part == file.attributes.end()) return list;
    list.insert(list.end(), part->second.begin(), part->second.end());
  }
}

/// For each slot, its place in the file's list. With `shared`, layers of one name are one layer, listed once.
std::vector<size_t> list_positions(const std::vector<WeightSlot>& slots, bool shared) {
  std::map<std::pair<std::string, size_t>, size_t> known;
  std::vector<size_t> positions;
  for (const WeightSlot& slot : slots) {
    const auto place = known.emplace(std::pair(slot.layer->name, slot.index), known.size()).first;
    positions.push_back(shared ? place->second : positions.size());
  }
  return positions;
}

void attach_h5_weights(Layer& layer, const SavedFile& file) {
  const std::string group = file.layer_groups + layer.name;
  std::vector<std::string> names = attribute_list(file.weights, group + "@weight_names");
  // Quantization that preserves clusters has these for training alone.
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with("/cluster_centroids_tf:0") || name.ends_with("/ori_weights_vars_tf:0") ||
           name.ends_with("/pulling_indices_tf:0");
  });
  // A frozen layer of Keras 3 lists its weights in the order of their creation.
  const bool in_creation_order = file.version.is_keras3() && !layer.config["trainable"].flag_or(true);
  const std::vector<WeightSlot> slots = weight_order(layer, file.version.is_keras3(), in_creation_order).all();
  const std::vector<size_t> positions = list_positions(slots, slots.size() > names.size());
  if ((positions.empty() ? 0 : std::ranges::max(positions) + 1) != names.size()) {
    throw weights_do_not_fit(fmt::format("the layer needs {}, and the file has {}", slots.size(), names.size()));
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto& [owner, index, is_statistic] = slots[i];
    const std::string& name = names[positions[i]];
    const auto found = file.weights.datasets.find(group + "/" + name);
    if (found == file.weights.datasets.end()) throw weights_do_not_fit(fmt::format("\"{}\" is missing", name));
    // These have the shapes of the scale and the offset, so nothing else would notice a mix-up.
    if (!is_statistic && name.substr(name.rfind('/') + 1).starts_with("moving_")) {
      throw weights_do_not_fit(fmt::format("\"{}\" stands where a trained weight should", name));
    }
    owner->weights.resize(std::max(owner->weights.size(), index + 1));
    owner->weights[index] = found->second;
  }
}

}  // namespace

void attach_weights(Layer& model, const SavedFile& file) {
  if (file.is_archive) return ArchiveWeights(file).attach(model, "");
  for (Layer& layer : model.children) {
    try {
      attach_h5_weights(layer, file);
    } catch (Diagnostic& problem) {
      layer.weight_problem = std::move(problem);
    }
  }
}

}  // namespace firn::keras
