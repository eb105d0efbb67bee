// Walks ONNX graphs node by node and builds the IR. After an error it goes on with what does not depend on it.
#pragma once

#include <memory>
#include <unordered_map>

#include "import/common/options.h"
#include "import/onnx/model/graphs.h"
#include "import/onnx/table.h"

namespace firn::onnx_import {

/// The names of one graph. A subgraph also sees those around it.
class Scope {
 public:
  explicit Scope(Builder& builder, Scope* outer = nullptr) : builder_(builder), outer_(outer) {}

  [[nodiscard]] Builder& builder() const { return builder_; }
  void bind(const std::string& name, Item item) { items_[name] = std::move(item); }
  /// In a loop's body, which has a builder of its own, a value from outside becomes a further input.
  Item find(const std::string& name);
  /// The outer values that became inputs, in their order.
  [[nodiscard]] const Values& captured() const { return captured_; }

 private:
  Value capture(const std::string& name, Value outer);

  Builder& builder_;
  Scope* outer_;
  std::unordered_map<std::string, Item> items_;
  Values captured_;
};

class Importer {
 public:
  /// What becomes of a valid node that firn cannot compile. Its results are unknown either way.
  enum class Unsupported : uint8_t { error, warning };

  Importer(const ModelProto& model, const ImportOptions& options, Diagnostics& diagnostics,
           Unsupported unsupported = Unsupported::error);

  /// An importer for an attempt that may fail, which reports to `diagnostics`.
  [[nodiscard]] Importer trial(Diagnostics& diagnostics) const;

  /// The outputs of a graph whose inputs are bound in `scope`.
  Items import_graph(const GraphProto& graph, Scope& scope);
  void import_initializers(const GraphProto& graph, Scope& scope);
  void import_node(const NodeProto& node, Scope& scope);

  Item constant(Builder& b, const TensorProto& tensor);
  /// A string is its int64 index in one list, to which this adds the new ones. Operators that move data then work.
  Item strings(Builder& b, const Shape& shape, const std::vector<std::string>& texts);
  [[nodiscard]] std::vector<std::string> listed_strings() const;
  /// The sizes of `x`. They are constant, but for the number of boxes that a suppression has found.
  [[nodiscard]] Value sizes_of(Builder& b, Value x) const;

  [[nodiscard]] bool freezes() const { return shared_->freezes; }
  [[nodiscard]] const ImportOptions& options() const { return options_; }
  [[nodiscard]] bool is_read(const std::string& name) const { return shared_->reads.contains(name); }
  /// Counts one step of work, and gives up once loops have unrolled to too many.
  void count_step();
  void report(Diagnostic diagnostic);

 private:
  Items import_operator(const OperatorRow& row, Site& site);
  Items import_unlisted(Site& site);

  struct Shared {
    std::map<std::string, int64_t> reads;
    Diagnostics& diagnostics;  // the user's, also in a trial
    bool freezes = false;
    bool has_suppression = false;
    int64_t steps = 0;
    std::map<std::string, int64_t> strings = {};
  };
  const ModelProto& model_;
  const ImportOptions& options_;
  Diagnostics* diagnostics_;
  Unsupported unsupported_;
  std::shared_ptr<Shared> shared_;
  Names reported_;
};

}  // namespace firn::onnx_import
