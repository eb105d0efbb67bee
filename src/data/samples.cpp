#include "data/samples.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "data/image.h"
#include "data/source.h"
#include "support/text.h"

namespace firn::data {
namespace {

/// Makes tensors of one input's type from what a source holds.
class InputFeed {
 public:
  InputFeed(Source source, const Port& input, DataOptions options, Diagnostics& diagnostics)
      : source_(std::move(source)), type_(input.value.type()), options_(std::move(options)) {
    // A plain integer input takes indices or raw pixels, which are never normalized.
    const bool is_real = type_.is_float() || type_.is_quantized();
    if (!is_real) options_.mean = options_.deviation = {};
    if (source_.is_images && is_real && !normalizes()) {
      options_.deviation = {255};
      diagnostics.add(
          warning("image-scale", "pixels are scaled to [0, 1] for the input \"{}\"", input.name)
              .in(source_.name)
              .help("give --mean and --std as in training: a pixel of 0 to 255 becomes (pixel - mean) / std"));
    }
    check_normalization(input.name);
  }

  [[nodiscard]] Tensor read(int64_t index) const {
    RawSample sample = source_.read(index);
    try {
      if (normalizes() || type_.is_float()) sample.values = normalized(sample.values);
      if (options_.require_finite && sample.values.type().is_float()) check_finite(sample.values);
      if (type_.is_float()) return sample.values.viewed_as(type_);
      return sample.values.type().is_float() ? from_reals(sample.values) : from_stored(sample.values.to_ints());
    } catch (Diagnostic& problem) {
      throw problem.in(sample.file).at(source_.is_images ? "" : fmt::format("sample {}", sample.index));
    }
  }

 private:
  [[nodiscard]] bool normalizes() const { return !options_.mean.empty() || !options_.deviation.empty(); }

  void check_normalization(const std::string& name) {
    const std::optional<ImageLayout> image = image_layout(type_.shape);
    const bool planar = image && image->channels_first;
    channel_stride_ = planar ? image->height * image->width : 1;
    const int64_t last = type_.shape.empty() ? 1 : type_.shape.back();
    const int64_t channels = planar || (image && source_.is_images) ? image->channels : last;
    for (const std::vector<float>* numbers : {&options_.mean, &options_.deviation}) {
      if (numbers->size() > 1 && std::ssize(*numbers) != channels) {
        throw error("bad-option", "--mean or --std has {} numbers, but the input \"{}\" has {} channels",
                    numbers->size(), name, channels)
            .help("give one number, or one for each channel");
      }
    }
    if (!std::ranges::all_of(options_.deviation, [](float x) { return std::isfinite(x) && x > 0; }) ||
        !std::ranges::all_of(options_.mean, [](float x) { return std::isfinite(x); })) {
      throw error("bad-option", "--mean must be finite, and --std positive").help("use the values from training");
    }
  }

  [[nodiscard]] Tensor normalized(const Tensor& raw) const {
    if (!normalizes() && raw.type().is_float()) return raw;
    std::vector<float> values = raw.to_floats();
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t channel = i / channel_stride_;
      if (!options_.mean.empty()) values[i] -= options_.mean[channel % options_.mean.size()];
      if (!options_.deviation.empty()) values[i] /= options_.deviation[channel % options_.deviation.size()];
    }
    return Tensor::from_floats(type_.shape, values);
  }

  static void check_finite(const Tensor& tensor) {
    const float* values = tensor.data<float>().data();
    for (int64_t i = 0, count = tensor.count(); i < count; ++i) {
      if (std::isfinite(values[i])) continue;
      throw error("bad-data", "element {} is {}", i, std::isnan(values[i]) ? "NaN" : "infinite")
          .help("remove the sample, or correct its values");
    }
  }

  [[nodiscard]] Tensor from_reals(const Tensor& tensor) const {
    check_finite(tensor);
    const auto [least, most] = range_of(type_.dtype);
    std::vector<int64_t> stored;
    for (const float value : tensor.data<float>()) {
      if (type_.is_quantized()) {
        const int64_t zero = type_.quant.zero_point();
        const int64_t steps = saturate_to_int64(std::round(value / type_.quant.scale()));
        stored.push_back(std::clamp(steps, least - zero, most - zero) + zero);
      } else if (value == std::trunc(value)) {
        stored.push_back(saturate_to_int64(value));
      } else {
        throw error("bad-data", "the input is {}, but the data holds {}", to_string(type_.dtype), value)
            .help("pass whole numbers");
      }
    }
    return from_stored(stored);
  }

  [[nodiscard]] Tensor from_stored(const std::vector<int64_t>& values) const {
    const auto [least, most] = range_of(type_.dtype);
    for (const int64_t value : values) {
      if (value >= least && value <= most) continue;
      throw error("bad-data", "the input is {}, but the data holds {}", to_string(type_.dtype), value)
          .help(type_.is_quantized() ? "pass the stored integers, or the real values as floats"
                                     : "pass values within that type's range");
    }
    return Tensor::from_ints(type_, values);
  }

  Source source_;
  Type type_;
  DataOptions options_;
  int64_t channel_stride_ = 1;
};

/// Finds each input's source among the arguments.
class SourceBinder {
 public:
  SourceBinder(const Graph& model, std::string_view option, const DataOptions& options, Diagnostics& diagnostics)
      : inputs_(model.inputs()),
        sources_(inputs_.size()),
        option_(option),
        options_(options),
        diagnostics_(diagnostics) {
    for (const Port& input : inputs_) names_.push_back(input.name);
  }

  std::vector<Source> bind(const std::vector<std::string>& arguments) {
    std::vector<Path> unnamed;
    for (const std::string& argument : arguments) {
      if (!bind_named(argument)) unnamed.emplace_back(argument);
    }
    for (const Path& path : unnamed) {
      if (unnamed.size() == 1 && open_inputs().size() > 1 && is_npz(path)) {
        bind_archive(path);
      } else if (open_inputs().empty()) {
        throw usage(fmt::format("{} is given {} times, but the model has {} inputs", option_, arguments.size(),
                                inputs_.size()));
      } else {
        bind_file(open_inputs().front(), path);
      }
    }
    std::vector<Source> sources;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      std::optional<Source>& source = sources_[i];
      if (!source) throw usage(fmt::format("{} gives no data for the input \"{}\"", option_, names_[i]));
      sources.push_back(std::move(*source));
    }
    return sources;
  }

 private:
  [[nodiscard]] Diagnostic usage(const std::string& what) const {
    Diagnostic problem = error("bad-data", "{}", what);
    for (const Port& input : inputs_)
      problem.note(fmt::format("input \"{}\": {}", input.name, to_string(input.value.type())));
    return problem.help(fmt::format("give {0} FILE for each input in order, or {0} NAME=FILE", option_));
  }

  [[nodiscard]] std::vector<size_t> open_inputs() const {
    std::vector<size_t> open;
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!sources_[i]) open.push_back(i);
    }
    return open;
  }

  static bool same_name(const std::string& a, const std::string& b) { return a == b || a + ":0" == b || a == b + ":0"; }

  /// Names and paths may both hold "=", so each one is tried.
  bool bind_named(const std::string& argument) {
    for (size_t at = argument.find('='); at != std::string::npos; at = argument.find('=', at + 1)) {
      for (size_t i = 0; i < names_.size(); ++i) {
        if (!same_name(names_[i], argument.substr(0, at))) continue;
        if (sources_[i]) throw usage(fmt::format("{} names the input \"{}\" twice", option_, names_[i]));
        bind_file(i, argument.substr(at + 1));
        return true;
      }
    }
    std::error_code ignored;
    if (argument.find('=') == std::string::npos || std::filesystem::exists(argument, ignored)) return false;
    throw usage(fmt::format("{} names \"{}\", which is not an input", option_, argument.substr(0, argument.find('='))));
  }

  void bind_file(size_t input, const Path& path) {
    options_.note_file(path);
    if (!is_npz(path)) {
      sources_[input] = open_source(path, inputs_[input], diagnostics_);
      return;
    }
    const std::vector<NamedArray> arrays = open_npz(path);
    if (bind_by_key(input, arrays)) return;
    if (arrays.size() == 1) {
      sources_[input] = array_source(arrays[0].array, inputs_[input]);
      return;
    }
    // Archives often hold labels too, so the one array that fits will do.
    std::vector<Source> fitting;
    for (const NamedArray& named : arrays) {
      Diagnostics().attempt([&] { fitting.push_back(array_source(named.array, inputs_[input])); });
    }
    if (fitting.size() != 1) throw unclear_archive(path, arrays, input);
    sources_[input] = fitting.front();
  }

  bool bind_by_key(size_t input, const std::vector<NamedArray>& arrays) {
    const auto found =
        std::ranges::find_if(arrays, [&](const NamedArray& a) { return same_name(a.key, names_[input]); });
    if (found != arrays.end()) sources_[input] = array_source(found->array, inputs_[input]);
    return found != arrays.end();
  }

  /// By name, or in order where numpy.savez has numbered the arrays.
  void bind_archive(const Path& path) {
    options_.note_file(path);
    std::vector<NamedArray> arrays = open_npz(path);
    const std::vector<size_t> open = open_inputs();
    for (size_t k = 0; k < open.size(); ++k) {
      if (arrays.size() == open.size() && arrays[k].key == fmt::format("arr_{}", k)) arrays[k].key = names_[open[k]];
      if (!bind_by_key(open[k], arrays)) throw unclear_archive(path, arrays, open[k]);
    }
  }

  [[nodiscard]] Diagnostic unclear_archive(const Path& path, const std::vector<NamedArray>& arrays,
                                           size_t input) const {
    Diagnostic problem = error("bad-data", "cannot tell which array is for the input \"{}\" of shape {}", names_[input],
                               to_string(inputs_[input].value.shape()));
    for (const NamedArray& named : arrays)
      problem.note(fmt::format("\"{}\" is {}", named.key, to_string(named.array.shape)));
    return problem.in(path.string()).help("name the arrays after the model's inputs");
  }

  const std::vector<Port>& inputs_;
  std::vector<std::string> names_;
  std::vector<std::optional<Source>> sources_;
  std::string_view option_;
  const DataOptions& options_;
  Diagnostics& diagnostics_;
};

}  // namespace

Samples open_samples(const Graph& model, const std::vector<std::string>& arguments, std::string_view option,
                     const DataOptions& options, Diagnostics& diagnostics) {
  const std::vector<Source> sources = SourceBinder(model, option, options, diagnostics).bind(arguments);
  Stacking stacking;
  std::vector<InputFeed> feeds;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].count != sources[0].count) {
      throw error("bad-data", "the file holds {} samples, but {} holds {}", sources[i].count, sources[0].name,
                  sources[0].count)
          .in(sources[i].name)
          .help("give each input the same number of samples");
    }
    if (stacking.kind == Stacking::Kind::none) stacking = sources[i].stacking;
    for (const Path& file : sources[i].files) options.note_file(file);
    feeds.emplace_back(sources[i], model.inputs()[i], options, diagnostics);
  }
  // The sources refer to the model's inputs, so it is kept alive.
  const auto read = [model, feeds](int64_t index) {
    std::vector<Tensor> sample;
    sample.reserve(feeds.size());
    for (const InputFeed& feed : feeds) sample.push_back(feed.read(index));
    return sample;
  };
  return {sources.empty() ? 1 : sources[0].count, read, stacking};
}

}  // namespace firn::data
