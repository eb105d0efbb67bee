#include "import/pytorch/program.h"

namespace firn::pytorch {

DType dtype_of(ScalarType type) {
  switch (type) {
    case ScalarType::u8:
      return DType::u8;
    case ScalarType::i8:
      return DType::i8;
    case ScalarType::i16:
      return DType::i16;
    case ScalarType::i32:
      return DType::i32;
    case ScalarType::i64:
      return DType::i64;
    case ScalarType::boolean:
      return DType::boolean;
    case ScalarType::unknown:
      throw error("unsupported", "a tensor has a type that firn lacks, such as an 8-bit float or uint16")
          .help("export the model in float32; firn quantizes it with --calibrate");
    default:
      return DType::f32;
  }
}

std::vector<std::string> Argument::tensor_names() const {
  if (is_tensor()) return {text};
  std::vector<std::string> names;
  for (const Argument& item : items) {
    for (std::string& name : item.tensor_names()) names.push_back(std::move(name));
  }
  return names;
}

std::string Operation::subject() const {
  return !arguments.empty() && arguments.front().is_tensor() ? arguments.front().text : "";
}

const TensorFacts& Program::facts(const std::string& name) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw damaged_program(fmt::format("it does not describe the tensor \"{}\"", name));
  return found->second;
}

Diagnostic damaged_program(std::string_view detail) {
  return error("bad-file", "the exported program is damaged: {}", detail)
      .help("copy the file again, or write it again with torch.export.save");
}

}  // namespace firn::pytorch
