#include "data/npy.h"

#include <algorithm>
#include <charconv>

#include "data/array.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "support/text.h"

namespace firn::data {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

Diagnostic bad_npy(std::string_view what) {
  return error("bad-data", "{}", what).help("write the array again with numpy.save");
}

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view header_entry(std::string_view header, std::string_view key) {
  size_t at = std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  if (at != std::string_view::npos) at = header.find_first_not_of(": ", at + key.size() + 2);
  if (at == std::string_view::npos) throw bad_npy(fmt::format("the .npy header has no \"{}\"", key));
  return header.substr(at);
}

Encoding parse_encoding(std::string_view entry) {
  const std::string_view text = entry.substr(1, entry.find(entry[0], 1) - 1);
  if (text.size() == 3 && std::string_view("<>|=").find(text[0]) != std::string_view::npos) {
    for (const char* known : {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"}) {
      if (text.substr(1) == known) return {text[1], text[2] - '0', text[0] == '>'};
    }
  }
  throw error("bad-data", "the array holds {}, not real numbers", entry[0] == '[' ? "records" : text.substr(0, 20))
      .help("save it as numpy.asarray(data, dtype=numpy.float32)");
}

Shape parse_shape(std::string_view entry) {
  const size_t end = entry.find(')');
  if (entry[0] != '(' || end == std::string_view::npos) throw bad_npy("the .npy header's shape is damaged");
  Shape shape;
  for (size_t at = entry.find_first_not_of("( "); at < end; at = entry.find_first_not_of(", L", at)) {
    int64_t size = 0;
    const auto [rest, problem] = std::from_chars(entry.data() + at, entry.data() + end, size);
    if (problem != std::errc() || size < 0) throw bad_npy("the .npy header's shape is damaged");
    if (std::ssize(shape) > limits::kRank) throw bad_npy("the array has too many axes");
    shape.push_back(size);
    at = rest - entry.data();
  }
  return shape;
}

/// Unlike element_count(), this allows for a data set larger than any one tensor.
void check_data_length(const Array& array) {
  constexpr int64_t kMostBytes = int64_t{1} << 50;
  int64_t bytes = array.encoding.size;
  for (const int64_t size : array.shape) {
    if (size > kMostBytes / bytes) throw bad_npy("the .npy header's shape is impossibly large");
    bytes *= std::max<int64_t>(size, 1);
  }
  if (std::ranges::count(array.shape, 0) > 0) return;
  const auto present = static_cast<int64_t>(array.file->bytes().size() - array.offset);
  if (present < bytes) {
    throw bad_npy(fmt::format("the file is cut short: an array of shape {} needs {} bytes, but there are {}",
                              to_string(array.shape), with_commas(bytes), with_commas(present)));
  }
}

void parse_header(Array& array) {
  const std::string_view bytes = array.file->bytes();
  if (!bytes.starts_with(kNpyMagic)) throw bad_npy(bytes.empty() ? "the file is empty" : "this is not a .npy file");
  if (bytes.size() < 12) throw bad_npy("the file is cut short");
  if (bytes[6] < 1 || bytes[6] > 3) throw bad_npy("the .npy version is unknown");
  const size_t start = bytes[6] == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = start; i-- > 8;) length = length << 8 | static_cast<uint8_t>(bytes[i]);
  if (length > bytes.size() - start) throw bad_npy("the file is cut short");

  const std::string_view header = bytes.substr(start, length);
  array.offset = start + length;
  array.encoding = parse_encoding(header_entry(header, "descr"));
  array.shape = parse_shape(header_entry(header, "shape"));
  check_data_length(array);
  if (header_entry(header, "fortran_order").starts_with("True")) {
    array.strides = strides_of({array.shape.rbegin(), array.shape.rend()});
    std::ranges::reverse(array.strides);
  } else {
    array.strides = strides_of(array.shape);
  }
}

DType integer_dtype(const Encoding& encoding) {
  if (encoding.kind == 'b') return DType::boolean;
  if (encoding.size == 1) return encoding.kind == 'u' ? DType::u8 : DType::i8;
  const int64_t size = encoding.kind == 'u' ? 2 * encoding.size : encoding.size;
  if (size == 2) return DType::i16;
  return size == 4 ? DType::i32 : DType::i64;
}

}  // namespace

Array open_npy(const Path& path, const std::string& name) {
  Array array{.name = name, .file = std::make_shared<MappedFile>(path)};
  try {
    parse_header(array);
  } catch (Diagnostic& problem) {
    throw problem.in(name);
  }
  return array;
}

Tensor read_npy(const Path& path) {
  const Array array = open_npy(path, path.string());
  try {
    Tensor tensor = array.read();
    if (tensor.type().is_float()) return tensor;
    return Tensor::from_ints({integer_dtype(array.encoding), array.shape}, tensor.to_ints());
  } catch (Diagnostic& problem) {
    throw problem.in(array.name);
  }
}

std::string npy_header(DType dtype, const Shape& shape) {
  static constexpr std::string_view kCodes[] = {"<f4", "|i1", "|u1", "<i2", "<i4", "<i8", "|b1", "<u4", "<u8"};
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 kCodes[static_cast<size_t>(dtype)], join(shape), shape.size() == 1 ? "," : "");
  text.append(63 - (10 + text.size()) % 64, ' ').push_back('\n');  // the elements start at a multiple of 64
  const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + text;
}

std::string to_npy(const Tensor& tensor) { return npy_header(tensor.dtype(), tensor.shape()).append(tensor.bytes()); }

}  // namespace firn::data
