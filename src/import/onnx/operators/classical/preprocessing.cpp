// The operators of domain ai.onnx.ml that stand before and after a model.
#include <algorithm>
#include <cmath>

#include "import/onnx/importer.h"
#include "import/onnx/operators/classical/scores.h"
#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

/// [samples, features] or [features], in float.
Value feature_input(Site& n) { return ops::cast(n.b, n.ranked(0, 1, 2), DType::f32); }

Items import_scaler(Site& n) {
  const Value x = feature_input(n);
  const Value centred = ops::sub(n.b, x, one_or_each(n, "offset", x.size(-1), 0));
  return {as_float32(ops::mul(n.b, centred, one_or_each(n, "scale", x.size(-1), 1)))};
}

Value import_imputer(Site& n) {
  const Value x = n.ranked(0, 1, 2);
  if (!n.has_attribute("imputed_value_floats")) throw invalid("a float input needs imputed_value_floats");
  const float missing = n.real("replaced_value_float", 0);
  const Value is_missing = std::isnan(missing) ? ops::binary(n.b, ops::Binary::Kind::not_equal, x, x)
                                               : ops::binary(n.b, ops::Binary::Kind::equal, x, missing);
  return ops::select(n.b, is_missing, one_or_each(n, "imputed_value_floats", x.size(-1), 0), x);
}

Value import_binarizer(Site& n) {
  return ops::cast(n.b, ops::binary(n.b, ops::Binary::Kind::greater, n[0], n.real("threshold", 0)), DType::f32);
}

/// A row whose norm is zero stays as it is.
Items import_normalizer(Site& n) {
  Builder& b = n.b;
  const Value x = feature_input(n);
  const std::string_view kind = n.choice("norm", {"MAX", "L1", "L2"});
  const auto sum_of = [&](Value terms) { return ops::reduce(b, ops::Reduce::Kind::sum, terms, {-1}, true); };
  const Value norm = kind == "MAX"  ? ops::reduce(b, ops::Reduce::Kind::max, x, {-1}, true)
                     : kind == "L1" ? sum_of(ops::unary(b, ops::Unary::Kind::abs, x))
                                    : ops::unary(b, ops::Unary::Kind::sqrt, sum_of(ops::mul(b, x, x)));
  const Value is_zero = ops::binary(b, ops::Binary::Kind::equal, norm, 0.0);
  return {as_float32(ops::div(b, x, ops::select(b, is_zero, ops::scalar_like(b, norm, 1), norm)))};
}

/// x[..., indices], with the indices flattened. A vector gives one row.
Items import_feature_extractor(Site& n) {
  const Value indices = ops::reshape(n.b, n[1], {n[1].type().count()});
  if (n[0].rank() != 1) return {{ops::gather(n.b, n[0], indices, -1)}};
  const Value row =
      ops::is_found_index(indices) ? labels_at(n, n.items[0], indices).value : ops::gather(n.b, n[0], indices, 0);
  return {{ops::unsqueeze(n.b, row, {0})}};
}

/// The keys or the values of a LabelEncoder, as a vector.
Item encoder_column(Site& n, const std::string& prefix) {
  if (n.has_attribute(prefix + "_tensor")) return n.tensor(prefix + "_tensor");
  const std::vector<std::string> texts = n.texts(prefix + "_strings");
  if (!texts.empty()) return n.importer.strings(n.b, {std::ssize(texts)}, texts);
  const std::vector<float> reals = n.reals(prefix + "_floats");
  if (!reals.empty()) return as_float32(n.b.constant(Tensor::from_floats({std::ssize(reals)}, reals)));
  const Ints integers = n.integers(prefix + "_int64s");
  return {ops::int_constant(n.b, {std::ssize(integers)}, integers), TensorProto::INT64};
}

Value encoder_default(Site& n, const Item& values) {
  if (n.has_attribute("default_tensor")) return n.tensor("default_tensor").value;
  if (values.value.type().is_float()) return ops::filled(n.b, {1}, n.real("default_float", -0.0F));
  if (values.data_type != TensorProto::STRING) {
    return ops::int_constant(n.b, {1}, {n.integer("default_int64", -1)}, values.value.dtype());
  }
  return n.importer.strings(n.b, {1}, {n.has_attribute("default_string") ? n.text("default_string") : "_Unused"}).value;
}

/// Float, with a last axis along which it is 1 where `x` is that key. NaN is a key like any other.
Value key_matches(Builder& b, Value x, Value keys) {
  using enum ops::Binary::Kind;
  x = ops::unsqueeze(b, x, {-1});
  Value matches = ops::binary(b, equal, x, keys);
  if (std::ranges::any_of(keys.constant()->to_floats(), [](float key) { return std::isnan(key); })) {
    const Value is_missing = ops::binary(b, not_equal, x, x);
    matches = ops::select(b, is_missing, ops::binary(b, not_equal, keys, keys), matches);
  }
  return ops::cast(b, matches, DType::f32);
}

Items import_label_encoder(Site& n) {
  const Value keys = encoder_column(n, "keys").value;
  const Item values = encoder_column(n, "values");
  if (keys.rank() != 1 || keys.shape() != values.value.shape()) throw invalid("each key needs one value");
  // The default stands after the values, and matches less than a key does.
  const Value matches = pad_axis(n.b, key_matches(n.b, n[0], keys), n[0].rank(), 0, 1, 0.5F);
  const Item table{ops::concat(n.b, {values.value, encoder_default(n, values)}, 0), values.data_type};
  return {labels_at(n, table, ops::arg_reduce(n.b, true, matches, -1, false))};
}

Items import_one_hot_encoder(Site& n) {
  const Ints categories = n.integers("cats_int64s");
  const Value keys = ops::int_constant(n.b, {std::ssize(categories)}, categories);
  return {as_float32(key_matches(n.b, ops::cast(n.b, n[0], DType::i64), keys))};
}

/// Only to firn is the result a tensor, so a frozen graph must not rely on that.
Items import_zip_map(Site& n) {
  const std::vector<std::string> names = n.texts("classlabels_strings");
  n.importer.strings(n.b, {std::ssize(names)}, names);
  return n.importer.freezes() ? Items(1) : n.items;
}

constexpr OperatorRow kPreprocessingRows[] = {
    {"ArrayFeatureExtractor", 1, "X:T Y:I", "", import_feature_extractor},
    {"Binarizer", 1, "X:F", "threshold:float", import_binarizer},
    {"Imputer", 1, "X:F",
     "imputed_value_floats:floats imputed_value_int64s:ints~ replaced_value_float:float replaced_value_int64:int~",
     import_imputer, "float"},
    {"LabelEncoder", 2, "X:U",
     "default_float:float~ default_int64:int~ default_string:string~ default_tensor:tensor@4- keys_floats:floats "
     "keys_int64s:ints keys_strings:strings keys_tensor:tensor@4- values_floats:floats values_int64s:ints "
     "values_strings:strings values_tensor:tensor@4-",
     import_label_encoder},
    {"Normalizer", 1, "X:N", "norm:string", import_normalizer},
    {"OneHotEncoder", 1, "X:N", "cats_int64s:ints cats_strings:strings zeros:int~", import_one_hot_encoder,
     "numbers; an unknown one gives zeros"},
    {"Scaler", 1, "X:N", "offset:floats scale:floats", import_scaler},
    {"ZipMap", 1, "X:F", "classlabels_int64s:ints~ classlabels_strings:strings", import_zip_map, "gives a tensor"},
};

}  // namespace

OperatorRows preprocessing_operators() { return kPreprocessingRows; }

}  // namespace firn::onnx_import
