#include "pipeline/format.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::pipeline {
namespace {

constexpr const char* kReadableFormats =
    "firn reads ONNX, .tflite, TensorFlow (GraphDef, .meta, checkpoint, SavedModel), Keras (.h5, .keras) and "
    "PyTorch (.pt2)";
constexpr const char* kExportFromTorch =
    "load the model in Python, and export it: program = torch.export.export(model.eval(), (example_input,)); "
    "torch.export.save(program, \"model.pt2\")";
constexpr size_t kSniffedBytes = 4096;

bool mentions(std::string_view bytes, std::string_view part) { return bytes.find(part) != std::string_view::npos; }

bool has_at(std::string_view bytes, size_t offset, std::string_view magic) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(magic);
}

Diagnostic not_a_model(std::string_view what, std::string advice) {
  return error("not-a-model", "this is {}", what).help(std::move(advice));
}

/// Files that people mistake for models, known by their first bytes.
void refuse_known_strangers(std::string_view bytes) {
  struct Stranger {
    size_t offset;
    std::string_view magic;
    const char* what;
    const char* advice;
  };
  static constexpr Stranger kStrangers[] = {
      {0, "version https://git-lfs", "a Git LFS pointer, not the model itself",
       "fetch the real file with `git lfs install && git lfs pull`"},
      {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch checkpoint (torch.save), which holds no graph",
       kExportFromTorch},
      {4, "ORTM", "a model in ONNX Runtime's own .ort format", "give the .onnx file that it was made from"},
      {4, "ET12", "an ExecuTorch program", kExportFromTorch},
      {8, "{\"", "a safetensors file, which holds weights but no graph", kExportFromTorch},
      {0, "GGUF", "a GGUF file", kReadableFormats},
      {0, "\x93NUMPY", "a NumPy array, not a model", "give the model first, and arrays with --input or --calibrate"},
      {0, "\x1f\x8b", "a gzip archive", "unpack it, and give the model that is inside"},
      {257, "ustar", "a tar archive", "unpack it, and give the model that is inside"},
      {0, "\x89PNG", "an image, not a model", kReadableFormats},
      {0, "\xff\xd8\xff", "an image, not a model", kReadableFormats},
      {0, "\177ELF", "a program, not a model", kReadableFormats},
  };
  for (const Stranger& stranger : kStrangers) {
    if (has_at(bytes, stranger.offset, stranger.magic)) throw not_a_model(stranger.what, stranger.advice);
  }
  if (bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) {
    throw not_a_model("a Python pickle, such as a PyTorch checkpoint or a scikit-learn model",
                      "export the model from the program that can load it: with torch.export, or to ONNX");
  }
}

/// HDF5 lets a user block of 512 bytes, or twice that and so on, precede its signature.
bool looks_like_hdf5(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset = std::max<size_t>(512, offset * 2)) {
    if (has_at(bytes, offset, "\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

/// A zip archive stores its members' names as plain text.
Format format_of_zip(std::string_view bytes) {
  // An exported program holds pickles too, of its example inputs.
  if (mentions(bytes, "/archive_format") || mentions(bytes, "serialized_exported_program.json")) return Format::pytorch;
  if (mentions(bytes, "/constants.pkl")) {
    throw not_a_model("a TorchScript archive, not an exported model",
                      "load it with torch.jit.load, and run torch.onnx.export(model, (example_input,), \"model.onnx\", "
                      "dynamo=False)");
  }
  if (mentions(bytes, "/data.pkl")) {
    throw not_a_model("a PyTorch checkpoint (torch.save), which holds no graph", kExportFromTorch);
  }
  if (mentions(bytes, "config.json") || mentions(bytes, "metadata.json")) return Format::keras;
  if (mentions(bytes, ".npy")) {
    throw not_a_model("a NumPy .npz archive, not a model", "give the model first, and arrays with --calibrate");
  }
  throw not_a_model("a zip archive, but no Keras model", "unpack it, and give the model that is inside");
}

bool looks_like_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, kSniffedBytes), [](unsigned char byte) {
    return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t';
  });
}

/// The first word outside `#` comments.
std::string_view first_word(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" \t\r\n:{<", 1));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

Format format_of_text(std::string_view text) {
  const std::string_view word = first_word(text);
  for (const std::string_view field : {"node", "library", "versions", "version", "meta_info_def", "graph_def",
                                       "meta_graphs", "saved_model_schema_version", "model_checkpoint_path"}) {
    if (word == field) return Format::tensorflow;
  }
  if (word == "ir_version") throw not_a_model("an ONNX model as text", "save it in binary form with onnx.save");
  if (word.starts_with('<')) {
    throw not_a_model("an HTML or XML page, not a model", "if it is a download, fetch the raw file behind the page");
  }
  if (word.starts_with('{')) {
    if (mentions(text, "\"class_name\"") && mentions(text, "\"keras_version\"")) return Format::keras;
    throw not_a_model("a JSON file, which holds no weights", "save the whole model, as with model.save(\"m.keras\")");
  }
  throw not_a_model("a text file, not a model", kReadableFormats);
}

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

struct WireField {
  uint64_t number = 0;
  bool is_integer = false;
  std::string_view payload;  // as much as the file has
};

/// The outermost fields of a protocol buffer, up to the first damage, so that a cut file is still recognised.
std::vector<WireField> outer_fields(std::string_view bytes) {
  constexpr size_t kEnough = 16;
  std::vector<WireField> fields;
  while (fields.size() < kEnough) {
    const std::optional<uint64_t> tag = take_varint(bytes);
    if (!tag || ((*tag & 7) != 0 && (*tag & 7) != 2)) break;
    const uint64_t value = take_varint(bytes).value_or(0);
    const bool is_integer = (*tag & 7) == 0;
    fields.push_back({*tag >> 3, is_integer, is_integer ? "" : bytes.substr(0, value)});
    bytes.remove_prefix(fields.back().payload.size());
  }
  return fields;
}

std::optional<Format> format_of_protobuf(std::string_view bytes) {
  const std::vector<WireField> fields = outer_fields(bytes);
  if (fields.empty()) return std::nullopt;
  const auto is_message = [](const WireField& field) {
    return field.payload.starts_with('\x0a') || field.payload.starts_with('\x12');
  };
  const WireField& first = fields.front();
  if (first.number == 1 && first.is_integer) {
    // Both start with a version. Next, a SavedModel has a graph where ONNX has its producer's name.
    const bool saved_model = fields.size() > 1 && fields[1].number == 2 && is_message(fields[1]);
    return saved_model ? Format::tensorflow : Format::onnx;
  }
  if (first.number <= 2 && is_message(first)) return Format::tensorflow;
  // A MetaGraphDef whose meta_info_def is empty or starts with a later field.
  if (first.number == 1 && fields.size() > 1 && fields[1].number == 2 && is_message(fields[1])) {
    return Format::tensorflow;
  }
  const auto is_onnx_graph = [&](const WireField& field) { return field.number == 7 && is_message(field); };
  if (std::ranges::any_of(fields, is_onnx_graph)) return Format::onnx;
  return std::nullopt;
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::vector<std::string> names_in_folder(const Path& folder) {
  std::vector<std::string> names;
  std::error_code status;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, status), end; !status && entry != end;
       entry.increment(status)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

Format format_of_folder(const Path& folder) {
  std::vector<std::string> models;
  for (const std::string& name : names_in_folder(folder)) {
    if (name == "saved_model.pb" || name == "saved_model.pbtxt" || name == "checkpoint" || name.ends_with(".meta") ||
        name.ends_with(".index")) {
      return Format::tensorflow;
    }
    for (const std::string_view suffix : {".onnx", ".tflite", ".pb", ".h5", ".keras", ".pt2"}) {
      if (name.ends_with(suffix)) models.push_back((folder / name).string());
    }
  }
  if (path_exists(folder / "config.json") && path_exists(folder / "model.weights.h5")) return Format::keras;
  throw not_a_model("a folder with neither a SavedModel nor a checkpoint in it",
                    models.empty() ? kReadableFormats : fmt::format("name the file, such as {}", models.front()));
}

Format format_of_prefix(const Path& prefix) {
  if (path_exists(prefix.string() + ".index") || path_exists(prefix.string() + ".meta")) return Format::tensorflow;
  const std::vector<std::string> near = near_matches(prefix.filename().string(), names_in_folder(prefix.parent_path()));
  throw error("cannot-read", "there is no such file, folder or checkpoint")
      .help(near.empty() ? "check the path" : fmt::format("did you mean {}?", join(near, " or ")));
}

}  // namespace

std::string_view to_string(Format format) {
  static constexpr std::string_view kNames[] = {"onnx", "tflite", "tensorflow", "keras", "pytorch"};
  return kNames[static_cast<size_t>(format)];
}

Format format_of_bytes(std::string_view bytes) {
  constexpr std::string_view kCheckpointIndexEnd = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  if (bytes.empty()) {
    throw error("not-a-model", "the file is empty (0 bytes)").help("export, copy or download the model again");
  }
  if (has_at(bytes, 4, "TFL3")) return Format::tflite;
  if (bytes.starts_with("PK\x03\x04")) return format_of_zip(bytes);
  if (bytes.ends_with(kCheckpointIndexEnd)) return Format::tensorflow;
  refuse_known_strangers(bytes);
  if (looks_like_text(bytes)) return format_of_text(bytes);
  if (const std::optional<Format> format = format_of_protobuf(bytes)) return *format;
  if (looks_like_hdf5(bytes)) return Format::keras;
  throw not_a_model("no model that firn knows, or its start is damaged", kReadableFormats);
}

Format detect_format(const Path& path) {
  try {
    std::error_code status;
    if (std::filesystem::is_directory(path, status)) return format_of_folder(path);
    if (status == std::errc::no_such_file_or_directory) return format_of_prefix(path);
    if (mentions(path.filename().string(), ".data-0")) return Format::tensorflow;  // a shard is raw numbers
    return format_of_bytes(read_file(path));
  } catch (Diagnostic& problem) {
    throw problem.in(path.string());
  }
}

}  // namespace firn::pipeline
