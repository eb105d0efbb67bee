#include "import/pytorch/import.h"

#include <algorithm>

#include "import/pytorch/archive.h"
#include "import/pytorch/machine.h"
#include "import/pytorch/needed.h"
#include "support/limits.h"

namespace firn {
namespace pytorch {
namespace {

/// The tensors that --inputs or --outputs names, by their own names or by those of their operations.
std::vector<std::string> named_tensors(const Program& program, std::string_view option,
                                       const std::vector<std::string>& names) {
  std::map<std::string, std::string> tensors;
  for (const std::string& input : program.inputs) tensors[input] = input;
  for (const Operation& operation : program.operations) {
    for (const std::string& result : operation.results) tensors[result] = result;
    if (!operation.results.empty()) tensors[operation.origin.name()] = operation.results.front();
  }
  tensors.erase("");
  std::vector<std::string> found;
  for (const std::string& name : names) {
    const auto tensor = tensors.find(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
    if (tensor == tensors.end()) {
      std::vector<std::string> known;
      for (const auto& entry : tensors) known.push_back(entry.first);
      throw unknown_name(option, name, known);
    }
    found.push_back(tensor->second);
  }
  return found;
}

class ProgramImport {
 public:
  ProgramImport(const Archive& archive, const ImportOptions& options, Diagnostics& diagnostics)
      : archive_(archive),
        program_(archive.program()),
        diagnostics_(diagnostics),
        binder_(options),
        is_cut_(!options.outputs.empty()),
        inputs_(options.inputs.empty() ? program_.inputs : named_tensors(program_, "--inputs", options.inputs)),
        outputs_(is_cut_ ? named_tensors(program_, "--outputs", options.outputs) : program_.outputs),
        needed_(find_needed(program_, inputs_, outputs_)),
        machine_(builder_, program_, diagnostics) {}

  Graph run() {
    if (outputs_.empty()) throw error("bad-model", "the model returns no tensor").help("name one with --outputs");
    for (const std::string& name : inputs_) diagnostics_.attempt([&] { bind_input(name); });
    for (const std::string& name : program_.inputs) diagnostics_.attempt([&] { bind_cut_off_input(name); });
    binder_.report_unmatched(diagnostics_);
    diagnostics_.stop_on_errors();
    for (const StoredTensor& stored : program_.stored) bind_stored(stored);

    for (size_t i = 0; i < program_.operations.size() && std::ssize(diagnostics_.all()) < limits::kErrors; ++i) {
      if (!needed_.operations[i]) continue;
      machine_.run(program_.operations[i]);
      if (is_cut_ && !diagnostics_.has_errors()) take_outputs(program_.operations[i].results);
    }
    diagnostics_.stop_on_errors();
    take_outputs(outputs_);
    std::map<std::string, int> uses;
    for (const std::string& name : outputs_) {
      const int earlier = uses[name]++;
      builder_.output(earlier == 0 ? name : fmt::format("{}_{}", name, earlier), results_.at(name));
    }
    for (const auto& [stored, current] : states_) {
      const Value next = machine_.read(stored->next.empty() ? stored->name : stored->next).value;
      builder_.update_state(current, ops::cast(builder_, next, current.dtype()));
    }
    return builder_.finish();
  }

 private:
  void bind_input(const std::string& name) {
    const TensorFacts& facts = program_.facts(name);
    if (facts.is_complex()) {
      throw error("unsupported", "the input \"{}\" is complex", name).help("pass its two parts as floats");
    }
    const DType dtype = dtype_of(facts.type);
    const std::optional<Tensor> fixed = binder_.setting(name, dtype, facts.shape);
    const Value value =
        fixed ? builder_.constant(*fixed) : builder_.input(name, {dtype, binder_.shape(name, facts.shape)});
    for (size_t axis = 0; axis < facts.symbols.size(); ++axis) {
      if (!facts.symbols[axis].empty()) bind_symbol(facts.symbols[axis], value.shape().at(axis), name, axis);
    }
    machine_.give(name, value);
    if (is_cut_) take_outputs({name});
  }

  /// The program was traced for sizes in a range, and may be wrong for others.
  void bind_symbol(const std::string& symbol, int64_t size, const std::string& input, size_t axis) {
    SizeRange range = program_.ranges.contains(symbol) ? program_.ranges.at(symbol) : SizeRange();
    if (range.least <= 2) range.least = 0;  // PyTorch traces for 2 or more, and lets 0 and 1 pass
    if (const auto [earlier, is_new] = sizes_.emplace(symbol, size); !is_new)
      range = {earlier->second, earlier->second};
    if (size >= range.least && size <= range.most) return;
    const int64_t nearest = size < range.least ? range.least : range.most;
    throw error("bad-option", "axis {} of the input \"{}\" has the size {}, but the model was exported for {}{}", axis,
                input, size,
                range.least == range.most ? ""
                : size < nearest          ? "at least "
                                          : "at most ",
                nearest)
        .help("give another size with --shape");
  }

  void bind_cut_off_input(const std::string& name) {
    if (!needed_.tensors.contains(name) || std::ranges::count(inputs_, name) > 0) return;
    const TensorFacts& facts = program_.facts(name);
    const std::optional<Tensor> fixed = binder_.setting(name, dtype_of(facts.type), facts.shape);
    if (!fixed) {
      throw error("bad-option", "the outputs depend on \"{}\", which is not among the inputs", name)
          .help("add it to --inputs");
    }
    machine_.give(name, builder_.constant(*fixed));
  }

  /// A buffer that the model changes is its state.
  void bind_stored(const StoredTensor& stored) {
    if (!needed_.tensors.contains(stored.name)) return;
    const Tensor initial = archive_.read(stored);
    const bool is_state = needed_.states.contains(stored.name);
    const Value value = is_state ? builder_.state(stored.key, initial) : builder_.constant(initial);
    if (is_state) states_.emplace_back(&stored, value);
    machine_.give(stored.name, value);
  }

  /// --outputs means a tensor as its operation leaves it, before any change in place.
  void take_outputs(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (results_.contains(name) || std::ranges::count(outputs_, name) == 0) continue;
      const Parts parts = machine_.read(name);
      if (parts.imaginary) {
        throw error("unsupported", "the output \"{}\" is complex", name).help("return torch.view_as_real() of it");
      }
      results_[name] = parts.value;
    }
  }

  const Archive& archive_;
  const Program& program_;
  Diagnostics& diagnostics_;
  InputBinder binder_;
  bool is_cut_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  Needed needed_;
  Builder builder_;
  Machine machine_;
  std::map<std::string, int64_t> sizes_;  // by symbol
  std::vector<std::pair<const StoredTensor*, Value>> states_;
  std::map<std::string, Value> results_;
};

}  // namespace
}  // namespace pytorch

Graph import_pytorch(const Path& path, const ImportOptions& options, Diagnostics& diagnostics) {
  Diagnostics found;
  std::optional<Graph> graph;
  try {
    const pytorch::Archive archive(path);
    graph = pytorch::ProgramImport(archive, options, found).run();
  } catch (Diagnostic& problem) {
    found.add(std::move(problem));
  } catch (const AlreadyReported&) {
    graph.reset();
  }
  for (Diagnostic diagnostic : found.all()) diagnostics.add(diagnostic.in(path.string()));
  if (!graph) throw AlreadyReported();
  return *graph;
}

}  // namespace firn
