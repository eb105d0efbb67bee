// Operators whose results firn computes at compile time.
#include <algorithm>
#include <cmath>

#include "import/onnx/importer.h"
#include "ops/compose.h"

namespace firn::onnx_import {
namespace {

Items import_constant(Site& n) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (n.has_attribute(name)) return {n.tensor(name)};
  }
  if (n.has_attribute("value_float")) return {{n.b.constant(Tensor::scalar(n.real("value_float", 0)))}};
  if (n.has_attribute("value_int")) return {{ops::int_constant(n.b, {}, {n.integer("value_int")})}};
  if (n.has_attribute("value_floats")) {
    const std::vector<float> values = n.reals("value_floats");
    return {{n.b.constant(Tensor::from_floats({std::ssize(values)}, values))}};
  }
  if (n.has_attribute("value_ints")) {
    const Ints values = n.integers("value_ints");
    return {{ops::int_constant(n.b, {std::ssize(values)}, values)}};
  }
  if (n.has_attribute("value_string")) return {n.importer.strings(n.b, {}, {n.text("value_string")})};
  if (n.has_attribute("value_strings")) {
    const std::vector<std::string> texts = n.texts("value_strings");
    return {n.importer.strings(n.b, {std::ssize(texts)}, texts)};
  }
  throw invalid("the constant has no value");
}

Items import_constant_of_shape(Site& n) {
  const Item fill = n.has_attribute("value") ? n.tensor("value") : Item{n.b.constant(Tensor::scalar(0))};
  const Value scalar = ops::reshape(n.b, fill.value, {});
  return {{ops::broadcast_to(n.b, scalar, n.constant(0, "the shape").to_ints()), fill.data_type}};
}

Value import_shape(Site& n) {
  const Value sizes = n.importer.sizes_of(n.b, n[0]);
  return ops::slice(n.b, sizes, 0, n.integer("start"), n.integer("end", n[0].rank()));
}

Value import_range(Site& n) { return ops::range(n.b, n[0], n[1], n[2]); }

Items import_eye_like(Site& n) {
  const Shape& shape = n.ranked(0, 2, 2).shape();
  const Value diagonal =
      ops::sub(n.b, ops::positions_along(n.b, shape, 1, DType::i64), ops::positions_along(n.b, shape, 0, DType::i64));
  const Value ones = ops::binary(n.b, ops::Binary::Kind::equal, diagonal, ops::int_constant(n.b, {}, {n.integer("k")}));
  const int64_t data_type = n.integer("dtype", n.items[0].data_type);
  return {{ops::cast(n.b, ones, dtype_for(data_type)), static_cast<int32_t>(data_type)}};
}

Value import_non_zero(Site& n) {
  if (n[0].constant() == nullptr && n[0].producer() != nullptr) {
    throw unsupported("selection by a computed mask, as in x[mask], since the result's size depends on the data",
                      "keep the size with torch.where(mask, x, 0); for boxes, suppress first and apply the "
                      "score's threshold in the firmware");
  }
  const Tensor& tensor = n.constant(0, "the input, which decides the result's shape,");
  const std::vector<float> values = tensor.to_floats();
  const Shape shape = tensor.rank() == 0 ? Shape{1} : tensor.shape();
  const Shape strides = strides_of(shape);
  const Shape result{std::ssize(shape), std::ranges::count_if(values, [](float value) { return value != 0; })};
  validate({DType::i64, result});
  Ints coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t i = 0; i < tensor.count(); ++i) {
      if (values[i] != 0) coordinates.push_back(i / strides[axis] % shape[axis]);
    }
  }
  return ops::int_constant(n.b, result, coordinates);
}

constexpr OperatorRow kConstantRows[] = {
    {"Constant", 1, "",
     "value:tensor sparse_value:sparse@11- value_float:float@12- value_floats:floats@12- value_int:int@12- "
     "value_ints:ints@12- value_string:string@12- value_strings:strings@12-",
     import_constant},
    {"ConstantOfShape", 9, "input:I", "value:tensor", import_constant_of_shape},
    {"EyeLike", 9, "input:U", "dtype:int k:int", import_eye_like},
    {"NonZero", 9, "X:U", "", import_non_zero, "constant inputs"},
    {"Range", 11, "start:N limit:N delta:N", "stash_type:int~@27-", import_range, "constant inputs"},
    {"Shape", 1, "data:U", "start:int@15- end:int@15-", import_shape},
    {"Size", 1, "data:U", "",
     [](Site& n) { return ops::reduce(n.b, ops::Reduce::Kind::product, n.importer.sizes_of(n.b, n[0]), {0}, false); }},
};

}  // namespace

OperatorRows constant_operators() { return kConstantRows; }

}  // namespace firn::onnx_import
