#include "data/sound.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "support/text.h"

namespace firn::data {
namespace {

class SoundFile {
 public:
  explicit SoundFile(const Path& path) : path_(path) {
    const MappedFile readable(path);
    if (!is_wav(readable.bytes())) throw problem("this is not a WAV file").help("save it as WAV, in PCM or float");
    static std::mutex opening;  // the library keeps the reason for a failure in a global
    const std::scoped_lock lock(opening);
    file_.reset(sf_open(path.string().c_str(), SFM_READ, &info_));
    if (!file_) {
      throw problem(fmt::format("cannot read the WAV file: {}", sf_strerror(nullptr)))
          .help("save it again, in PCM or float");
    }
  }

  [[nodiscard]] const SF_INFO& info() const { return info_; }
  [[nodiscard]] Diagnostic problem(std::string_view what) const {
    return error("bad-data", "{}", what).in(path_.string());
  }

  /// With the channels of each frame together.
  [[nodiscard]] std::vector<float> read(int64_t first, int64_t frames) const {
    std::vector<float> values(frames * info_.channels);
    if ((first > 0 && sf_seek(file_.get(), first, SEEK_SET) != first) ||
        sf_readf_float(file_.get(), values.data(), frames) != frames) {
      throw problem("the WAV file is damaged or cut short").help("copy or save it again");
    }
    return values;
  }

 private:
  Path path_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
};

struct SoundLayout {
  int64_t frames = 1;
  int64_t channels = 1;
  bool channels_first = false;
};

SoundLayout sound_layout(const Port& input, const Path& name) {
  constexpr int64_t kMostChannels = 16;
  const Type& type = input.value.type();
  Shape sizes = type.shape;
  std::erase(sizes, 1);
  const bool holds_sound = type.is_float() || type.is_quantized() || type.dtype == DType::i16;
  if (holds_sound && type.count() > 0 && sizes.size() <= 1) return {type.count()};
  if (holds_sound && type.count() > 0 && sizes.size() == 2 && sizes[0] != sizes[1]) {
    const auto [channels, frames] = std::minmax(sizes[0], sizes[1]);
    if (channels <= kMostChannels) return {frames, channels, sizes[0] == channels};
  }
  throw error("bad-data", "the input \"{}\" is {}, which is not plainly a waveform", input.name, to_string(type))
      .in(name.string())
      .help("if it takes features such as a spectrogram, pass those as .npy, or export the model with its front end");
}

/// How many samples of the model's input the file holds.
int64_t checked_steps(const SoundFile& file, const SoundLayout& layout, const Sink& sink) {
  const SF_INFO& info = file.info();
  const std::set<int64_t>& rates = sink.options.expected.sample_rates;
  if (!rates.empty() && !rates.contains(info.samplerate)) {
    throw file
        .problem(
            fmt::format("the sound is at {} Hz, but the model was made for {} Hz", info.samplerate, *rates.begin()))
        .help(fmt::format("resample it, as with `sox in.wav -r {} out.wav`", *rates.begin()));
  }
  if (layout.channels > 1 && info.channels != layout.channels) {
    throw file
        .problem(fmt::format("the input \"{}\" takes {} channels, but the sound has {}", sink.input.name,
                             layout.channels, info.channels))
        .help(fmt::format("give files with {} channels; if the input takes features, pass those as .npy",
                          layout.channels));
  }
  const bool fits = sink.has_state ? info.frames > 0 && info.frames % layout.frames == 0 : info.frames == layout.frames;
  if (fits) return info.frames / layout.frames;
  const auto length = [&](int64_t frames) {
    return fmt::format("{} samples ({:.4g} s)", with_commas(frames), static_cast<double>(frames) / info.samplerate);
  };
  const int64_t wanted = layout.frames * (sink.has_state ? std::max<int64_t>(info.frames / layout.frames, 1) : 1);
  throw file
      .problem(fmt::format("the sound has {} at {} Hz, but the input \"{}\" takes {}{}", length(info.frames),
                           info.samplerate, sink.input.name, sink.has_state ? "steps of " : "", length(layout.frames)))
      .help(fmt::format(
          "if that rate is the model's, cut or pad it, as with `sox in.wav out.wav pad 0 {0}s trim 0 {0}s`", wanted));
}

Tensor sound_tensor(const std::vector<float>& read, const SoundLayout& layout, const Type& type) {
  const int64_t present = std::ssize(read) / layout.frames;
  std::vector<float> values(type.count());
  for (int64_t i = 0; i < std::ssize(read); ++i) {
    const int64_t frame = i / present;
    if (layout.channels == 1) {
      values[frame] += read[i] / static_cast<float>(present);
    } else {
      values[layout.channels_first ? i % present * layout.frames + frame : i] = read[i];
    }
  }
  if (!type.is_float() && !type.is_quantized()) {
    for (float& value : values) value = std::clamp(std::round(value * kPcmScale), -kPcmScale, kPcmScale - 1);
  }
  return Tensor::from_floats(type.shape, values);
}

}  // namespace

bool is_wav(std::string_view bytes) { return bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE"; }

Source sound_source(const Path& name, const std::vector<Path>& files, const Sink& sink) {
  const SoundLayout layout = sound_layout(sink.input, name);
  std::vector<int64_t> counts;
  int first_rate = 0;
  bool mixes = false;
  for (const Path& path : files) {
    const SoundFile file(path);
    counts.push_back(checked_steps(file, layout, sink));
    const int rate = file.info().samplerate;
    if (first_rate == 0) first_rate = rate;
    if (rate != first_rate) {
      throw file.problem(fmt::format("the sound is at {} Hz, but {} is at {} Hz", rate, files[0].string(), first_rate))
          .help("resample all files to the rate that the model was trained on");
    }
    mixes = mixes || file.info().channels != layout.channels;
  }
  if (mixes) {
    sink.diagnostics.add(remark("mono", "the channels are averaged, since the input \"{}\" takes one", sink.input.name)
                             .in(name.string()));
  }
  Source source =
      joined_source(name, files, counts, [files, layout, type = sink.input.value.type()](size_t file, int64_t step) {
        const std::vector<float> read = SoundFile(files[file]).read(step * layout.frames, layout.frames);
        return RawSample{sound_tensor(read, layout, type), files[file].string(), step};
      });
  source.medium = Medium::sound;
  return source;
}

}  // namespace firn::data
