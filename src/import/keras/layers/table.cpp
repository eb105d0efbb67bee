#include "import/keras/layers/table.h"

#include <map>

#include "support/text.h"

namespace firn::keras {
namespace {

using KindIndex = std::map<std::string, const LayerKind*>;

KindIndex index_kinds(std::initializer_list<std::span<const LayerKind>> tables) {
  KindIndex index;
  for (const std::span<const LayerKind> table : tables) {
    for (const LayerKind& kind : table) {
      for (const std::string& name : split(kind.names, ' ')) index[name] = &kind;
    }
  }
  return index;
}

}  // namespace

std::string operation_name(const Layer& layer) {
  std::string name = layer.config["function"].text_or(layer.class_name);
  for (const std::string_view space : {"compat.v1.", "__operators__.", "math.", "nn.", "linalg."}) {
    if (name.starts_with(space)) name.erase(0, space.size());
  }
  std::erase(name, '_');
  return to_lower(name);
}

const LayerKind* find_kind(const Layer& layer) {
  static const KindIndex layers =
      index_kinds({activation_layers(), attention_layers(), audio_layers(), core_layers(), hgq_layers(), image_layers(),
                   merging_layers(), normalization_layers(), optimized_layers(), qkeras_layers(), recurrent_layers(),
                   reshaping_layers(), spatial_layers(), volume_layers()});
  static const KindIndex operations =
      index_kinds({arithmetic_operations(), array_operations(), audio_operations(), image_operations()});
  const auto find = [](const KindIndex& index, const std::string& name) {
    const auto row = index.find(name);
    return row != index.end() ? row->second : nullptr;
  };
  if (layer.role == Layer::Role::operation) return find(operations, operation_name(layer));
  return layer.role == Layer::Role::layer ? find(layers, layer.class_name) : nullptr;
}

WeightCount weight_count(const Layer& layer) {
  const LayerKind* kind = find_kind(layer);
  return kind != nullptr && kind->weights != nullptr ? kind->weights(layer.config) : WeightCount{};
}

}  // namespace firn::keras
