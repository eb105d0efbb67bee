// The steps of freezing, in their order. Each changes the model in place.
#pragma once

#include "import/tensorflow/freezing/model.h"

namespace firn::tensorflow {

class Evaluator;
enum class Purpose : uint8_t;

// flatten.cpp

/// Inlines the calls that `roots` need, and spells If, Case and While with Switch, Merge and frames. What follows has
/// only that one form of control flow to deal with.
void flatten(Dataflow& graph, Library& library, const Refs& roots);
/// The tensor that stands for `ref` since its node was flattened.
Ref after_flattening(const Dataflow& graph, Ref ref);

// outputs.cpp

/// Finds the outputs and flattens what they need.
void choose_outputs(Model& model, const ImportOptions& options, Diagnostics& diagnostics);
void warn_of_training_outputs(const Model& model, Diagnostics& diagnostics);
/// The signature in use; null if there is none. Throws if --signature names none of the model's.
const Signature* chosen_signature(const Model& model, const ImportOptions& options);
std::optional<Ref> find_tensor(const Dataflow& graph, const std::string& name);
std::vector<std::string> node_names(const Dataflow& graph);

// inputs.cpp

/// Applies --inputs, --set and --shape.
void bind_inputs(Model& model, const ImportOptions& options, Diagnostics& diagnostics);
/// Makes a placeholder or a variable constant.
void fix_value(Model& model, NodeId id, const Tensor& value);
/// A PlaceholderWithDefault that is still open gives way to its default.
void use_defaults(Model& model, Diagnostics& diagnostics);
/// Completes the list of inputs with the placeholders that are still read.
void list_inputs(Model& model, Diagnostics& diagnostics);

// training.cpp and dropout.cpp

void set_training_flags(Model& model, Diagnostics& diagnostics);
/// For a batch normalization that was built for training with no flag to switch it.
void use_moving_statistics(Model& model, Diagnostics& diagnostics);
void remove_dropout(Model& model, Diagnostics& diagnostics);
/// A constant of a placeholder's or a variable's type and shape, with one value throughout.
Tensor constant_for(const Operation& node, double value);

// variables.cpp

/// Variables become constants, or state if inference assigns to them.
void freeze_variables(Model& model, const ImportOptions& options, Diagnostics& diagnostics);

// simplify.cpp

/// Evaluates the model as it stands, with one node's value given if `supposed` is.
std::unique_ptr<Evaluator> facts_about(const Model& model, Purpose purpose,
                                       const std::optional<std::pair<NodeId, Tensor>>& supposed = {});
/// A loop variable that never changes becomes a value that the loop only reads.
void hoist_invariants(Model& model);
void resolve_branches(Model& model);
/// The one input that a Merge or a Select passes on, if its condition is constant.
std::optional<Ref> chosen_input(const Dataflow& graph, NodeId id, const Evaluator& facts);
/// Keeps only those that hold a node inside its loop or branch.
void drop_control_inputs(Model& model);
void fold_constants(Model& model);
void bypass_identities(Model& model);

// batch_norm.cpp

/// Folds scales and shifts by channel into the layer before them.
void fold_batch_norms(Model& model);

}  // namespace firn::tensorflow
