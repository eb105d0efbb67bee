// Converts a program's operations in turn. PyTorch's tensors can be views of others and be changed in place, so this
// keeps the present value of each, and carries a change to all that share its memory.
#pragma once

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {

class Machine {
 public:
  Machine(Builder& b, const Program& program, Diagnostics& diagnostics)
      : b_(b), program_(program), diagnostics_(diagnostics) {}

  /// For a tensor that no operation is to compute.
  void give(const std::string& name, Value value);
  /// Reports what goes wrong, unless the cause has been reported.
  void run(const Operation& operation);
  /// Throws AlreadyReported if the tensor could not be computed.
  Parts read(const std::string& name);

 private:
  struct Slot {
    Parts parts;
    size_t owner = 0;     // the slot whose memory it is
    int64_t version = 0;  // a view is out of date if its owner's is higher
    // Of a view.
    const Operation* view = nullptr;
    size_t result = 0;
    size_t base = 0;
    int64_t depth = 0;
  };

  [[nodiscard]] size_t slot_of(const std::string& name) const;
  void define(const std::string& name, Slot slot);
  Parts read(size_t index);
  void write(size_t index, Parts parts);
  /// `subject` stands in for the first argument, if it is given.
  std::vector<Parts> convert(const Operation& operation, Parts subject = {});
  Values call(const Operation& operation, Parts subject, bool takes_complex);
  [[nodiscard]] Parts as_recorded(Parts parts, const std::string& name) const;
  [[nodiscard]] Sharing sharing_of(const Operation& operation) const;
  void keep_results(const Operation& operation, const std::vector<Parts>& results);

  Builder& b_;
  const Program& program_;
  Diagnostics& diagnostics_;
  std::vector<Slot> slots_;
  std::map<std::string, size_t> names_;
  std::map<std::string, const Operation*> missing_;  // results that the operation's converter does not give
  std::set<std::string> failed_;
  std::set<std::string> refused_;  // operators
};

}  // namespace firn::pytorch
