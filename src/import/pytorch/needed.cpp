#include "import/pytorch/needed.h"

#include <algorithm>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

/// Unlike detach_() and squeeze_().
bool changes_values(const Operation& operation) {
  const OperatorKind* kind = find_operator(operation);
  return operation.in_place && (kind == nullptr || kind->sharing == Sharing::none);
}

class NeedSearch {
 public:
  NeedSearch(const Program& program, const std::vector<std::string>& given)
      : program_(program), given_(given.begin(), given.end()) {
    needed_.operations.resize(program.operations.size());
    for (const Operation& operation : program.operations) {
      const OperatorKind* kind = find_operator(operation);
      const bool may_share =
          operation.in_place || kind == nullptr || (kind->sharing != Sharing::none && !operation.copies);
      if (!may_share || operation.subject().empty()) continue;
      for (const std::string& result : operation.results) {
        if (!given_.contains(result)) owners_[result] = owner(operation.subject());
      }
    }
  }

  Needed run(const std::vector<std::string>& outputs) {
    // What changes a buffer after its last use is needed for the next invocation, and may read further buffers.
    std::set<std::string> kept;
    for (size_t before = SIZE_MAX; before != kept.size();) {
      before = kept.size();
      read_later_ = kept;
      for (const StoredTensor& stored : program_.stored) {
        if (kept.contains(stored.name) && !stored.next.empty()) need_for_state(stored);
      }
      for (const std::string& output : outputs) {
        needed_.tensors.insert(output);
        if (outputs == program_.outputs) read_later_.insert(owner(output));
      }
      for (size_t i = program_.operations.size(); i-- > 0;) visit(i);
      for (const StoredTensor& stored : program_.stored) {
        if (needed_.tensors.contains(stored.name)) kept.insert(stored.name);
      }
    }
    std::erase_if(needed_.states, [&](const std::string& name) { return !kept.contains(name); });
    return needed_;
  }

 private:
  [[nodiscard]] std::string owner(const std::string& name) const {
    return owners_.contains(name) ? owners_.at(name) : name;
  }

  void need(const std::string& name) {
    needed_.tensors.insert(name);
    read_later_.insert(owner(name));
  }

  void need_for_state(const StoredTensor& stored) {
    need(stored.next);
    needed_.states.insert(stored.name);
  }

  void visit(size_t index) {
    const Operation& operation = program_.operations[index];
    if (is_assertion(operation)) return;
    bool is_needed = std::ranges::any_of(operation.results, [&](const std::string& result) {
      return needed_.tensors.contains(result) && !given_.contains(result);
    });
    // An operation without results can only be there to change its arguments.
    for (size_t i = 0; i < operation.arguments.size(); ++i) {
      if (!operation.results.empty() && (i > 0 || !changes_values(operation))) break;
      for (const std::string& changed : operation.arguments[i].tensor_names()) {
        is_needed = is_needed || read_later_.contains(owner(changed));
        needed_.states.insert(owner(changed));
      }
    }
    if (!is_needed) return;
    needed_.operations[index] = true;
    for (const Argument& argument : operation.arguments) {
      for (const std::string& name : argument.tensor_names()) need(name);
    }
  }

  const Program& program_;
  std::set<std::string> given_;
  std::map<std::string, std::string> owners_;  // of the memory that a tensor may share
  std::set<std::string> read_later_;           // owners
  Needed needed_;
};

}  // namespace

Needed find_needed(const Program& program, const std::vector<std::string>& given,
                   const std::vector<std::string>& outputs) {
  return NeedSearch(program, given).run(outputs);
}

}  // namespace firn::pytorch
