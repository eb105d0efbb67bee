#include "import/pytorch/operators/table.h"

#include "support/text.h"

namespace firn::pytorch {

const OperatorKind* find_operator(const Operation& operation) {
  static const auto kIndex = [] {
    std::map<std::string, const OperatorKind*> index;
    for (const std::span<const OperatorKind> table :
         {activation_operators(), arithmetic_operators(), convolution_operators(), creation_operators(),
          indexing_operators(), matrix_operators(), movement_operators(), normalization_operators(),
          pooling_operators(), quantization_operators(), recurrent_operators(), reduction_operators(),
          sampling_operators(), spectrum_operators(), view_operators()}) {
      for (const OperatorKind& kind : table) {
        for (const std::string& name : split(kind.names, ' ')) index[name] = &kind;
      }
    }
    return index;
  }();
  const auto row = kIndex.find(operation.name);
  return row != kIndex.end() ? row->second : nullptr;
}

bool is_assertion(const Operation& operation) {
  return operation.name.starts_with("_assert") || operation.name.starts_with("sym_constrain_range");
}

}  // namespace firn::pytorch
