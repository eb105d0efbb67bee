#include "fuzz/readers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "custom/registry.h"
#include "data/samples.h"
#include "import/tensorflow/read/table.h"
#include "ir/builder.h"
#include "pipeline/advice.h"
#include "pipeline/compile.h"
#include "pipeline/load.h"
#include "registrations/check.h"

namespace firn::fuzz {
namespace {

using Read = decltype(Reader::read);

/// Imports and optimizes the model at `model`, or at the fuzzed file itself.
Read model_reader(const std::string& model = "", const std::vector<std::string>& outputs = {}) {
  return [=](const Path& file, pipeline::Observer& observer) {
    pipeline::load(model.empty() ? file : file.parent_path() / model,
                   {.importer = {.outputs = outputs, .allow_undefined_custom_ops = true}}, observer);
  };
}

/// Goes on from the fuzzed model to its C and its file for TFLM.
void compile_model(const Path& file, pipeline::Observer& observer) {
  const pipeline::CompileOptions options{.code = {.target = *codegen::find_target("cortex-m4")}};
  const pipeline::Model model = pipeline::load(file, {}, observer);
  pipeline::compile(model, options, observer);
  pipeline::lower_for_tflm(model, options, observer);
}

/// Gives a checkpoint's index, of one block of entries, the checksums that a change to it has broken. Without them,
/// no change would reach the entries.
std::string with_index_checksums(std::string bytes) {
  constexpr size_t kFooterBytes = 48;
  constexpr size_t kTrailerBytes = 5;  // of a block: how it is compressed, and its checksum
  if (!tensorflow::is_table(bytes)) return bytes;
  const auto mend_block = [&](uint64_t start, uint64_t size) {
    if (start > bytes.size() || size > bytes.size() || start + size + kTrailerBytes > bytes.size()) return;
    const uint32_t checksum = tensorflow::masked_crc32c(std::string_view(bytes).substr(start, size + 1));
    std::memcpy(&bytes[start + size + 1], &checksum, sizeof checksum);
  };
  std::array<uint64_t, 4> footer{};  // the start and size of the block after the entries, then of the list of blocks
  std::string_view rest = std::string_view(bytes).substr(bytes.size() - kFooterBytes);
  Diagnostics().attempt([&] { std::ranges::generate(footer, [&] { return tensorflow::take_varint(rest); }); });
  mend_block(0, footer[0] - kTrailerBytes);
  mend_block(footer[2], footer[3]);
  return bytes;
}

void read_checkpoint(const Path& file, pipeline::Observer& observer) {
  const Path mended = file.parent_path() / "model.ckpt.index";
  remove(mended);
  std::ofstream(mended, std::ios::binary) << with_index_checksums(read_file(file));
  model_reader("model.ckpt.meta", {"probs"})(file, observer);
}

/// Reads all samples of the fuzzed file, or of its folder, for a model with one input.
Read sample_reader(const Shape& shape, bool whole_folder = false) {
  return [=](const Path& file, pipeline::Observer& observer) {
    Builder builder;
    builder.output("a", builder.input("a", {DType::f32, shape}));
    const Path path = whole_folder ? file.parent_path() : file;
    const data::Samples samples =
        data::open_samples(builder.finish(), {path.string()}, "--input", {.deviation = {1}}, observer.diagnostics);
    for (int64_t i = 0; i < samples.count(); ++i) static_cast<void>(samples.at(i));
  };
}

void read_definitions(const Path& file, pipeline::Observer& observer) {
  custom::Registry::load({file.parent_path()}, observer.diagnostics);
}

void scan_sources(const Path& file, pipeline::Observer& observer) {
  const Path folder = file.parent_path();
  const tflite::Model model = tflite::read_model(read_file(folder / "lstm_int8_tflm.tflite"));
  registrations::check_sources(tflite::needed_operators(model), {folder}, "", observer.diagnostics);
}

}  // namespace

std::vector<Path> Reader::seeds() const {
  std::vector<Path> files(std::filesystem::directory_iterator(Path(FIRN_FUZZ_FILES) / "seeds" / name), {});
  std::ranges::sort(files);
  return files;
}

std::span<const Reader> readers() {
  static const Reader kReaders[] = {
      {"onnx", "model.onnx", model_reader()},
      {"tflite", "model.tflite", model_reader()},
      {"graphdef", "model.pb", model_reader()},
      {"metagraph", "model.ckpt.meta", model_reader("", {"probs"})},
      {"checkpoint", "unmended", read_checkpoint},
      {"saved_model", "saved_model.pb", model_reader(".")},
      {"h5", "model.h5", model_reader()},
      {"keras", "model.keras", model_reader()},
      {"keras_config", "config.json", model_reader(".")},
      {"pt2", "model.pt2", model_reader()},
      {"compile", "model", compile_model},
      {"npy", "samples.npy", sample_reader({1, 2, 3})},
      {"npz", "samples.npz", sample_reader({1, 2, 3})},
      {"csv", "samples.csv", sample_reader({1, 3})},
      {"image", "0.png", sample_reader({1, 2, 2, 3}, /*whole_folder=*/true)},
      {"wav", "clip.wav", sample_reader({1, 4})},
      {"definition", "mean_pool.toml", read_definitions},
      {"sources", "resolver.cc", scan_sources},
  };
  return kReaders;
}

Harness::Harness(const Reader& reader) : reader_(reader) {
  const Path context = Path(FIRN_FUZZ_FILES) / "context" / reader.name;
  if (exists(context)) copy(context, folder_.path(), std::filesystem::copy_options::recursive);
}

bool Harness::accepts(std::string_view bytes) const {
  remove(folder_.path() / reader_.file);  // ext4 would flush a file that is overwritten, which is slow
  const Path file = folder_.write(reader_.file, bytes);
  pipeline::Observer observer;
  Diagnostics& diagnostics = observer.diagnostics;
  try {
    diagnostics.attempt([&] { reader_.read(file, observer); });
  } catch (const AlreadyReported&) {
    if (!diagnostics.has_errors()) throw std::logic_error("the reader gave up without an error");
  }
  for (const Diagnostic& message : diagnostics.all()) {
    const bool lacks_advice =
        message.severity == Severity::error && message.advice.empty() && pipeline::usual_advice(message.code).empty();
    if (message.code == "internal" || lacks_advice) throw std::logic_error(message.render());
  }
  return !diagnostics.has_errors();
}

}  // namespace firn::fuzz
