// Reading and assigning at indices, and sorting.
#include <algorithm>

#include "import/pytorch/operators/overwrite.h"
#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

/// The indices for each axis in turn; none for one that is taken whole. A mask stands for as many as it has axes.
Values indices_by_axis(Call& call) {
  Values all;
  for (const Value index : call.tensors("indices")) {
    if (!index || index.dtype() != DType::boolean) {
      all.push_back(index ? ops::cast(call.b, index, DType::i32) : index);
      continue;
    }
    if (index.constant() == nullptr || index.rank() == 0) {
      throw call.unsupported("a mask, whose result's size depends on the data,");
    }
    const std::vector<int64_t> flags = index.constant()->to_ints();
    const Shape strides = strides_of(index.shape());
    for (int64_t axis = 0; axis < index.rank(); ++axis) {
      std::vector<int64_t> places;
      for (int64_t i = 0; i < std::ssize(flags); ++i) {
        if (flags[i] != 0) places.push_back(i / strides[axis] % index.size(axis));
      }
      all.push_back(ops::int_constant(call.b, {std::ssize(places)}, places, DType::i32));
    }
  }
  return all;
}

/// NumPy's advanced indexing: the indices' shape replaces their axes if those are neighbours, and else comes first.
Value at_indices(Builder& b, Value x, const Values& indices) {
  Axes order;
  Value rows;
  int64_t count = 1;
  for (int64_t axis = 0; axis < std::ssize(indices); ++axis) {
    if (!indices[axis]) continue;
    const Value index = ops::from_start(b, indices[axis], x.size(axis));
    rows = rows ? ops::add(b, ops::mul(b, rows, static_cast<double>(x.size(axis))), index) : index;
    count *= x.size(axis);
    order.push_back(axis);
  }
  const int64_t indexed = std::ssize(order);
  if (order.back() - order.front() + 1 == indexed) {
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + order.front(), shape.begin() + order.back() + 1), count);
    return ops::gather(b, ops::reshape(b, x, shape), rows, order.front());
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return ops::gather(b, ops::merge_leading(b, ops::transpose(b, x, order), indexed), rows, 0);
}

Values indexed(Call& call) { return {at_indices(call.b, call.self(), indices_by_axis(call))}; }

Values assigned_at_indices(Call& call) {
  Builder& b = call.b;
  const bool adds = call.flag("accumulate");
  const Value x = call.self();
  const Value values = call.tensor("values", x.dtype());
  const Values given = call.tensors("indices");
  if (!adds && given.size() == 1 && given[0].dtype() == DType::boolean && values.type().count() == 1) {
    Value mask = given[0];
    while (mask.rank() < x.rank()) mask = ops::unsqueeze(b, mask, {-1});
    return {ops::select(b, mask, ops::reshape(b, values, {}), x)};
  }
  const Value places = at_indices(b, element_numbers(b, x.shape()), indices_by_axis(call));
  return {adds ? add_at(b, x, places, values) : overwrite(b, x, places, values)};
}

/// slice_scatter and the like: assigns to what the operator `view` of the same arguments would read.
Values assigned_through(Call& call, Value (*view)(Call&, Value), std::string_view source) {
  const Value places = view(call, element_numbers(call.b, call.self().shape()));
  return {overwrite(call.b, call.self(), places, call.tensor(source))};
}

Value selected_indices(Call& call, Value x) {
  return ops::gather(call.b, x, ops::reshape(call.b, call.tensor("index"), {-1}), call.integer("dim"));
}

Value slice_of(Call& call, Value x) {
  return ops::slice(call.b, x, call.integer("dim", 0), call.integer("start", 0), call.integer("end", INT32_MAX),
                    call.integer("step", 1));
}

Value index_of(Call& call, Value x) { return ops::take(call.b, x, call.integer("dim"), call.integer("index")); }

Values index_select(Call& call) { return {selected_indices(call, call.self())}; }
Values index_copy(Call& call) { return assigned_through(call, selected_indices, "source"); }
Values index_fill(Call& call) { return assigned_through(call, selected_indices, "value"); }
Values slice_scatter(Call& call) { return assigned_through(call, slice_of, "src"); }
Values select_scatter(Call& call) { return assigned_through(call, index_of, "src"); }

Values gathered(Call& call) {
  call.ignore({"sparse_grad"});
  return {ops::take_along_axis(call.b, call.self(), call.tensor("index"), call.integer("dim"))};
}

Values taken_along(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.self().rank());
  const Value indices = call.tensor("indices");
  Shape shape = call.self().shape();
  shape[axis] = indices.size(axis);
  return {ops::take_along_axis(call.b, call.self(), ops::broadcast_to(call.b, indices, shape), axis)};
}

/// One step for each index along the axis, since the indices may be computed.
Values scattered(Call& call) {
  Builder& b = call.b;
  Value x = call.self();
  const Value indices = call.tensor("index");
  const int64_t axis = normalize_axis(call.integer("dim"), x.rank());
  const std::string how = call.text("reduce", call.operation.name == "scatter_add" ? "sum" : "");
  const std::map<std::string, BinaryKind> kinds = {{"sum", BinaryKind::add},  {"add", BinaryKind::add},
                                                   {"prod", BinaryKind::mul}, {"multiply", BinaryKind::mul},
                                                   {"amax", BinaryKind::max}, {"amin", BinaryKind::min}};
  if (!how.empty() && !kinds.contains(how)) throw call.unsupported(fmt::format("reduce=\"{}\"", how));
  if (!call.flag("include_self", true)) throw call.unsupported("include_self=False");
  Value source = call.tensor(call.has("src") ? "src" : "value", x.dtype());
  for (int64_t i = 0; i < source.rank(); ++i) source = ops::slice(b, source, i, 0, indices.size(i));
  if (how.empty() && indices.constant() != nullptr) {
    return {overwrite(b, x, ops::take_along_axis(b, element_numbers(b, x.shape()), indices, axis), source)};
  }
  Shape covered = indices.shape();
  if (indices.rank() == x.rank()) covered[axis] = x.size(axis);
  if (covered != x.shape()) throw call.unsupported("an index that is smaller than the tensor along other axes");
  if (indices.size(axis) > ops::kMostTopElements) throw call.unsupported("so long an index");
  for (int64_t i = 0; i < indices.size(axis); ++i) {
    const Value is_hit = ops::one_hot(b, ops::take(b, indices, axis, i), x.size(axis), axis);
    const Value part = source.rank() == 0 ? source : ops::slice(b, source, axis, i, i + 1);
    x = ops::select(b, is_hit, how.empty() ? part : ops::binary(b, kinds.at(how), x, part), x);
  }
  return {x};
}

Values embedding(Call& call) {
  call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});  // for gradients
  return {ops::gather(call.b, call.self(), call.tensor("indices"), 0)};
}

Values one_hot(Call& call) {
  const int64_t classes = call.integer("num_classes", -1);
  if (classes < 0) throw call.unsupported("a number of classes that depends on the data");
  return {ops::one_hot(call.b, call.self(), classes, -1)};
}

Values top_elements(Call& call) {
  call.ignore({"sorted"});
  const ops::TopElements top =
      ops::top_k(call.b, call.self(), call.integer("k"), call.integer("dim", -1), call.flag("largest", true));
  return {top.values, top.indices};
}

Values sorted(Call& call) {
  call.ignore({"stable"});
  const int64_t axis = call.integer("dim", -1);
  const ops::TopElements all = ops::top_k(call.b, call.self(), call.self().size(axis), axis, call.flag("descending"));
  return call.operation.name == "argsort" ? Values{all.indices} : Values{all.values, all.indices};
}

}  // namespace

std::span<const OperatorKind> indexing_operators() {
  static constexpr OperatorKind kinds[] = {
      {"index _unsafe_index", indexed},
      {"index_put", assigned_at_indices},
      {"index_select", index_select},
      {"index_copy", index_copy},
      {"index_fill", index_fill},
      {"slice_scatter", slice_scatter},
      {"select_scatter", select_scatter},
      {"gather", gathered},
      {"take_along_dim", taken_along},
      {"scatter scatter_add scatter_reduce", scattered},
      {"embedding", embedding},
      {"one_hot", one_hot},
      {"topk", top_elements},
      {"sort argsort", sorted},
  };
  return kinds;
}

}  // namespace firn::pytorch
