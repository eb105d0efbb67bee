// Tensors that are made from nothing but sizes, and the sizes themselves.
#include <cmath>

#include "import/pytorch/operators/table.h"

namespace firn::pytorch {
namespace {

/// What empty() leaves may be anything, so it is zero.
template <int Usual>
Values uniform(Call& call) {
  call.ignore({"", "stride", "physical_layout"});
  const Shape shape = call.has("size") ? call.integers("size") : call.self().shape();
  for (const std::string_view name : {"fill_value", "value"}) {
    if (call.has(name)) return {ops::broadcast_to(call.b, call.tensor(name, call.result_dtype()), shape)};
  }
  return {ops::filled(call.b, shape, Usual, call.result_dtype())};
}

Values scalar(Call& call) { return {call.tensor("", call.result_dtype())}; }

/// PyTorch counts and steps in double precision.
Values progression(Call& call, double start, double step, double count) {
  Tensor numbers(Type{call.result_dtype() == DType::f32 ? DType::f32 : DType::i64, {saturate_to_int64(count)}});
  for (int64_t i = 0; i < numbers.count(); ++i) {
    const double number = start + step * static_cast<double>(i);
    if (numbers.type().is_float()) {
      numbers.mutable_data<float>()[i] = static_cast<float>(number);
    } else {
      numbers.mutable_data<int64_t>()[i] = saturate_to_int64(number);
    }
  }
  return {call.b.constant(numbers)};
}

Values arange(Call& call) {
  const double start = call.number("start", 0);
  const double step = call.number("step", 1);
  return progression(call, start, step, std::ceil((call.number("end") - start) / step));
}

Values linspace(Call& call) {
  const double start = call.number("start");
  const double count = call.number("steps");
  return progression(call, start, (call.number("end") - start) / std::max(count - 1, 1.0), count);
}

Values identity_matrix(Call& call) {
  const int64_t rows = call.integer("n");
  return {ops::one_hot(call.b, ops::positions_along(call.b, {rows}, 0, DType::i32), call.integer("m", rows), -1)};
}

Values axis_size(Call& call) {
  return {ops::int_constant(call.b, {}, {call.parts("").value.size(call.integer("dim"))})};
}

Values size_in_all(Call& call) { return {ops::int_constant(call.b, {}, {call.parts("").value.type().count()})}; }
Values only_element(Call& call) { return {ops::reshape(call.b, call.self(), {})}; }

}  // namespace

std::span<const OperatorKind> creation_operators() {
  static constexpr OperatorKind kinds[] = {
      {"zeros zeros_like new_zeros zero empty empty_like new_empty empty_strided empty_permuted full full_like "
       "new_full fill",
       uniform<0>},
      {"ones ones_like new_ones", uniform<1>},
      {"scalar_tensor", scalar},
      {"arange", arange},
      {"linspace", linspace},
      {"eye", identity_matrix},
      {"sym_size", axis_size, Sharing::none, Complexes::whole},
      {"sym_numel", size_in_all, Sharing::none, Complexes::whole},
      {"item _local_scalar_dense", only_element},
  };
  return kinds;
}

}  // namespace firn::pytorch
