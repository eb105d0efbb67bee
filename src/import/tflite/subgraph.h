// Imports the operators of one subgraph in order. Branches are inlined.
#pragma once

#include "import/common/options.h"
#include "import/tflite/call.h"

namespace firn::tflite {

/// A resource variable or a variable tensor.
struct Variable {
  std::optional<Tensor> initial;
  Value state;   // once it has been read before any assignment
  Value latest;  // what a read finds now
};

/// What all the subgraphs of one import share.
struct ImportContext {
  const Model& model;
  const ImportOptions& options;
  Diagnostics& diagnostics;
  Builder builder;
  std::map<std::string, Variable> variables;
  /// The nodes of each kind of operator that firn cannot compile.
  std::map<std::string, std::vector<Origin>> unsupported;
  /// What TFLM would fail on, and only the import can see.
  std::vector<Diagnostic> tflm_problems;
  bool is_resized = false;
  int64_t operators_visited = 0;
};

/// What a tensor holds: a value, the name of a resource variable, or a list in which unwritten items are empty.
struct Slot {
  Value value;
  std::string variable;
  std::shared_ptr<const Values> list;

  [[nodiscard]] bool is_filled() const { return value || list || !variable.empty(); }
};
using Slots = std::vector<Slot>;

class SubgraphImporter {
 public:
  SubgraphImporter(ImportContext& context, Builder& builder, size_t index, int64_t depth = 0);

  void bind(int32_t tensor, Value value) { slots_[tensor].value = value; }
  /// As an operand that a calling operator copies in, whose bytes take the meaning that this subgraph declares.
  void bind_slot(int32_t tensor, const Slot& slot);
  /// Imports the operators that `results` and the variables need. Errors are reported, and do not stop it.
  void run(const std::vector<int32_t>& results);
  /// The value in a tensor, with the element that the file declares.
  Value read(int32_t tensor);

 private:
  [[nodiscard]] std::vector<bool> needed_operators(const std::vector<int32_t>& results) const;
  void import_or_report(const Operator& op);
  void import_operator(const Operator& op);
  void import_with(const Operator& op, const Handler& handler);
  void note_missing_kernel(const Operator& op);
  void import_custom(const Operator& op);
  void import_opaque(const Operator& op);
  Call call_for(const Operator& op);
  Value value_in(int32_t tensor);
  void bind_result(int32_t tensor, Value value);

  // In tensor_lists.cpp.
  bool import_list_operator(const Operator& op);

  // In control_flow.cpp.
  bool import_control_flow(const Operator& op);
  Slots slots_of(std::span<const int32_t> tensors);
  Slots call_subgraph(int32_t index, const Slots& arguments);
  void bind_slots(const Operator& op, const Slots& results);
  void import_call_once(const Operator& op);
  void import_if(const Operator& op);
  void import_while(const Operator& op);
  [[nodiscard]] const std::string& resource_name(const Operator& op) const;
  [[nodiscard]] std::string variable_tensor_name(int32_t tensor) const;
  /// `initial` is the first value, unless CALL_ONCE has given one.
  Value read_variable(const std::string& name, Tensor initial);

  ImportContext& context_;
  Builder& b_;
  size_t index_;
  const Subgraph& graph_;
  int64_t depth_;
  Slots slots_;
};

}  // namespace firn::tflite
