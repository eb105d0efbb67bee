// Replaces float operators with integer ones, one at a time.
#pragma once

#include "ir/builder.h"
#include "quantize/lowering/lower.h"
#include "quantize/lowering/trace.h"

namespace firn::quantize {

/// What all parts of one lowering share.
struct Context {
  const Plan& plan;
  const Options& options;
  bool counts_cycles = false;
  ValueMap<Outcome> layers;
  std::vector<Origin> regridded;
};

/// Each value of the source has one home in the new graph: the same real numbers, as its producer gave them. A
/// reader that wants another element converts from there.
class OperatorLowering {
 public:
  OperatorLowering(const Graph& source, Context& context, Trace& trace, bool in_loop)
      : source_(source), context_(context), plan_(context.plan), trace_(trace), in_loop_(in_loop) {}

  Builder& builder() { return builder_; }

  /// Lowers the value's producer if that has not been done.
  Value home(Value old);
  void set_home(Value old, Value home) { homes_[old] = home; }
  /// The home, if there is one yet.
  [[nodiscard]] const Value* known_home(Value old) const { return find_entry(homes_, old); }

  /// `old` with exactly this element.
  Value fetch(Value old, const Element& element);
  /// The element of `dtype` that is the least trouble for `old`: its home's, or else the plan's.
  std::optional<Element> natural_grid(Value old, DType dtype);

 private:
  Values lower(const Node& node);
  void record(const Node& node, const Values& results);
  Value lower_convert(const Node& node);
  Values lower_unchanged(const Node& node);
  Values lower_as_float(const Node& node);
  Values lower_custom(const Node& node);
  /// The integer types to try, the best first.
  std::vector<DType> candidates(const Node& node);

  // Each of these gives nothing if the node has no such form.
  std::optional<Value> as_table(const Node& node, const Chain& chain);
  std::optional<Value> as_integer(const Node& node, DType dtype);
  std::optional<Values> custom_as_integer(const Node& node, DType dtype);
  std::optional<Value> as_weighted(const Node& node, DType dtype);
  std::optional<Value> on_shared_grid(const Node& node, DType dtype);
  std::optional<Value> with_own_grids(const Node& node, DType dtype);

  Value constant_operand(const Node& node, size_t index, DType dtype);
  Value softmax_on_finer_grid(const Node& node, Value coarse);
  [[nodiscard]] bool suits(Value old, const Element& fixed_grid) const;
  [[nodiscard]] float positive_floor(Value old, const Element& grid) const;

  const Graph& source_;
  Context& context_;
  const Plan& plan_;
  Trace& trace_;
  bool in_loop_;
  Builder builder_;
  ValueMap<Value> homes_;
};

}  // namespace firn::quantize
