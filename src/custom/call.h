// The IR operator for a custom operator that has a definition, and how importers add it.
#pragma once

#include <map>

#include "custom/definition.h"
#include "ir/builder.h"

namespace firn::custom {

/// Its tensors have the kernel's layout. The type of the inputs selects the kernel.
struct Call {
  static constexpr std::string_view kName = "custom";

  std::shared_ptr<const Definition> definition;
  std::vector<AttributeValue> values;  // one for each attribute of the definition

  [[nodiscard]] std::string attributes() const;
  /// A calibrated output has the selecting input's quantization, until the builder is given another.
  [[nodiscard]] std::vector<Type> infer(Types inputs) const;
  /// Compiles the kernel on first use, and runs it.
  void evaluate(Tensors inputs, std::span<Tensor> outputs) const;
  [[nodiscard]] bool rescales() const;
};

using NamedAttributes = std::map<std::string, AttributeValue>;

/// What a model says about one node.
struct Use {
  NamedAttributes attributes;
  bool channels_first = false;  // as in ONNX
  /// If the file declares them. Their elements must follow the rules, and give what is calibrated.
  std::vector<Type> results;
};

/// The error for a node that its definition does not describe.
Diagnostic misfit(const Definition& definition, const std::string& detail);

/// Checks the node against the definition, fills in the defaults, and adds it with any transposes that it needs.
Values add_call(Builder& b, const std::shared_ptr<const Definition>& definition, const Use& use, Values inputs);

}  // namespace firn::custom
