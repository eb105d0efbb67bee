#include "formats/tflite/model.h"

namespace firn::tflite {
namespace {

constexpr std::pair<Builtin, std::string_view> kBuiltinNames[] = {
#define FIRN_BUILTIN(name, number) {Builtin::name, #name},
#include "formats/tflite/builtins.inc"
#undef FIRN_BUILTIN
};

constexpr std::pair<DType, TensorType> kSharedTypes[] = {
    {DType::f32, TensorType::float32},     {DType::i8, TensorType::int8},    {DType::u8, TensorType::uint8},
    {DType::i16, TensorType::int16},       {DType::i32, TensorType::int32},  {DType::i64, TensorType::int64},
    {DType::boolean, TensorType::boolean}, {DType::u32, TensorType::uint32}, {DType::u64, TensorType::uint64},
};

}  // namespace

std::string to_string(Builtin code) {
  for (const auto& [known, name] : kBuiltinNames) {
    if (known == code) return std::string(name);
  }
  return fmt::format("BUILTIN_{}", static_cast<int32_t>(code));
}

std::vector<std::string> builtin_names() {
  std::vector<std::string> names;
  for (const auto& builtin : kBuiltinNames) names.emplace_back(builtin.second);
  return names;
}

std::string to_string(TensorType type) {
  static constexpr const char* kNames[] = {
      "float32",   "float16", "int32",    "uint8",      "int64",  "string",        "bool",         "int16",
      "complex64", "int8",    "float64",  "complex128", "uint64", "resource",      "variant",      "uint32",
      "uint16",    "int4",    "bfloat16", "int2",       "uint4",  "float8 (e4m3)", "float8 (e5m2)"};
  const auto index = static_cast<size_t>(type);
  return index < std::size(kNames) ? kNames[index] : fmt::format("type {}", index);
}

TensorType tensor_type(DType dtype) {
  for (const auto& [ours, theirs] : kSharedTypes) {
    if (ours == dtype) return theirs;
  }
  throw internal_error("{} has no .tflite type", to_string(dtype));
}

std::optional<DType> dtype_of(TensorType type) {
  for (const auto& [ours, theirs] : kSharedTypes) {
    if (theirs == type) return ours;
  }
  return std::nullopt;
}

bool has_identifier(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

}  // namespace firn::tflite
