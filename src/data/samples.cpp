#include "data/samples.h"

#include <algorithm>
#include <optional>

#include "data/feed.h"

namespace firn::data {
namespace {

/// Finds each input's source among the arguments.
class SourceBinder {
 public:
  SourceBinder(const Graph& model, std::string_view option, const DataOptions& options, Diagnostics& diagnostics)
      : inputs_(model.inputs()),
        has_state_(!model.states().empty()),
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
      sources_[input] = open_source(path, {inputs_[input], has_state_, options_, diagnostics_});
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
  bool has_state_;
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
  std::vector<std::string> labels;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].count != sources[0].count) {
      throw error("bad-data", "the file holds {} samples, but {} holds {}", sources[i].count, sources[0].name,
                  sources[0].count)
          .in(sources[i].name)
          .help("give each input the same number of samples");
    }
    if (stacking.kind == Stacking::Kind::none) stacking = sources[i].stacking;
    if (labels.empty()) labels = sources[i].labels;
    const InputExpectation expected =
        i < options.expected.inputs.size() ? options.expected.inputs[i] : InputExpectation();
    feeds.emplace_back(sources[i], model.inputs()[i], expected, options, diagnostics);
  }
  // The sources refer to the model's inputs, so it is kept alive.
  const auto read = [model, feeds](int64_t index) {
    std::vector<Tensor> sample;
    sample.reserve(feeds.size());
    for (const InputFeed& feed : feeds) sample.push_back(feed.read(index));
    return sample;
  };
  return {sources.empty() ? 1 : sources[0].count, read, stacking, labels};
}

}  // namespace firn::data
