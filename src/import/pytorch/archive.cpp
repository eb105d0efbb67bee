#include "import/pytorch/archive.h"

#include <Eigen/Core>
#include <algorithm>
#include <cstring>

#include "support/text.h"

namespace firn::pytorch {
namespace {

Diagnostic pickled_weights() {
  return error("unsupported", "the weights are pickled, as PyTorch 2.8 and earlier save them")
      .help(
          "export the model with PyTorch 2.9 or later, or to ONNX with "
          "torch.onnx.export(model, (example,), \"model.onnx\")");
}

/// The member ROOT/models/NAME.json.
std::string program_member(const ZipArchive& zip) {
  std::vector<std::string> found;
  for (const std::string& member : zip.names()) {
    if (member.ends_with("serialized_exported_program.json")) throw pickled_weights();
    const std::vector<std::string> parts = split(member, '/');
    if (parts.size() == 3 && parts[1] == "models" && member.ends_with(".json")) found.push_back(member);
  }
  if (found.size() == 1) return found.front();
  throw error("unsupported", "the archive holds {} exported programs", found.size())
      .note("a package from AOTInductor holds machine code instead")
      .help("save one with torch.export.save(torch.export.export(model.eval(), (example,)), \"model.pt2\")");
}

/// The row-major elements of a strided tensor in `bytes`, each of `size` bytes.
std::string gathered_elements(const Storage& storage, std::string_view bytes, int64_t size) {
  const int64_t count = element_count(storage.shape);
  const int64_t stored = std::ssize(bytes) / size;
  const auto is_inside = [&](int64_t distance) { return distance >= 0 && distance <= stored; };
  if (count == 0) return "";
  if (storage.strides.size() != storage.shape.size() || !is_inside(storage.offset)) {
    throw damaged_program("a weight lies outside its file");
  }
  std::string elements(count * size, '\0');
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = storage.offset;
    int64_t rest = i;
    for (size_t axis = storage.shape.size(); axis-- > 0 && rest > 0; rest /= storage.shape[axis]) {
      const int64_t stride = storage.strides[axis];
      place += rest % storage.shape[axis] * (is_inside(stride) ? stride : stored);
    }
    if (place >= stored) throw damaged_program("a weight lies outside its file");
    std::memcpy(&elements[i * size], &bytes[place * size], size);
  }
  return elements;
}

template <typename Number>
Tensor as_float32(const Storage& storage, std::string_view bytes) {
  const std::string elements = gathered_elements(storage, bytes, sizeof(Number));
  std::vector<float> values;
  for (size_t at = 0; at < elements.size(); at += sizeof(Number)) {
    Number number{};
    std::memcpy(static_cast<void*>(&number), &elements[at], sizeof number);
    values.push_back(static_cast<float>(number));
  }
  return Tensor::from_floats(storage.shape, values);
}

}  // namespace

Archive::Archive(const Path& path) : zip_(read_file(path), ".pt2") {
  const std::string member = program_member(zip_);
  const std::string root = member.substr(0, member.find('/'));
  if (zip_.has(root + "/byteorder") && zip_.read(root + "/byteorder") != "little") {
    throw error("unsupported", "the archive comes from a big-endian machine").help("save it on a little-endian one");
  }
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("{}/data/{}/", root, kind);
    const std::string index = fmt::format("{}{}_{}_config.json", folder, Path(member).stem().string(), kind);
    if (!zip_.has(index)) throw pickled_weights();
    for (auto& [key, storage] : parse_storages(zip_.read(index))) {
      storage.file.insert(0, folder);
      storages_[key] = std::move(storage);
    }
  }
  program_ = parse_program(zip_.read(member));
}

Tensor Archive::read(const StoredTensor& tensor) const {
  const auto found = storages_.find(tensor.key);
  if (found == storages_.end()) throw damaged_program(fmt::format("it lacks the weight \"{}\"", tensor.key));
  const Storage& storage = found->second;
  if (storage.is_pickled || TensorFacts{storage.type}.is_complex()) {
    throw error("unsupported", "the weight \"{}\" is {}", tensor.key,
                storage.is_pickled ? "a pickled Python object" : "complex")
        .help("export the model with plain float32 weights; firn quantizes it with --calibrate");
  }
  const Type type{dtype_of(storage.type), storage.shape};
  validate(type);
  const std::string bytes = zip_.read(storage.file);
  if (storage.type == ScalarType::f16) return as_float32<Eigen::half>(storage, bytes);
  if (storage.type == ScalarType::bfloat16) return as_float32<Eigen::bfloat16>(storage, bytes);
  if (storage.type == ScalarType::f64) return as_float32<double>(storage, bytes);
  return Tensor::from_bytes(type, gathered_elements(storage, bytes, size_of(type.dtype)));
}

}  // namespace firn::pytorch
