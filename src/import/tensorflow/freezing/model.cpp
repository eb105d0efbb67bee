#include "import/tensorflow/freezing/model.h"

#include "import/tensorflow/freezing/steps.h"

namespace firn::tensorflow {

Refs Model::roots() const {
  Refs refs;
  for (const Endpoint& output : outputs) refs.push_back(output.ref);
  for (const StateVariable& state : states) refs.push_back(state.next);
  return refs;
}

void Model::redirect_roots(const std::function<Ref(Ref)>& replacement) {
  for (Endpoint& output : outputs) output.ref = replacement(output.ref);
  for (StateVariable& state : states) state.next = replacement(state.next);
}

void Model::redirect(const std::function<Ref(Ref)>& replacement) {
  graph.redirect(replacement);
  redirect_roots(replacement);
}

Model load_frozen(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  Model model{open_model(path)};
  options.note_file(model.source.path);
  try {
    model.graph = model.source.file.library->main_graph();
    model.graph.custom_ops = options.custom_ops;
    model.graph.note_sample_rate = options.note_sample_rate;
    choose_outputs(model, options, diagnostics);
    diagnostics.stop_on_errors();
    bind_inputs(model, options, diagnostics);
    diagnostics.stop_on_errors();
    hoist_invariants(model);

    set_training_flags(model, diagnostics);
    remove_dropout(model, diagnostics);
    use_defaults(model, diagnostics);
    resolve_branches(model);
    use_moving_statistics(model, diagnostics);

    freeze_variables(model, options, diagnostics);
    diagnostics.stop_on_errors();
    resolve_branches(model);  // those that a variable decides
    drop_control_inputs(model);
    list_inputs(model, diagnostics);  // before folding, so that an input stays even if only its shape is used
    fold_constants(model);
    fold_batch_norms(model);

    warn_of_training_outputs(model, diagnostics);
    diagnostics.stop_on_errors();
  } catch (Diagnostic& problem) {
    throw problem.in(model.source.path.string());
  }
  return model;
}

}  // namespace firn::tensorflow
