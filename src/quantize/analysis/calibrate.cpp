#include "quantize/analysis/calibrate.h"

#include <cmath>
#include <mutex>

#include "ops/softmax.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"
#include "quantize/parallel.h"

namespace firn::quantize {
namespace {

/// A softmax gives the same if the winner's lead is cut short, and if what lies far below is raised.
std::vector<float> effective_logits(const Tensor& logits, float beta) {
  std::vector<float> values = logits.to_floats();
  const int64_t depth = logits.rank() == 0 ? 1 : logits.shape().back();
  const auto margin = static_cast<float>((4.5 + std::log(depth)) / beta);
  for (auto row = values.begin(); row != values.end() && depth > 1; row += depth) {
    float first = -Interval::kInfinity;
    float second = first;
    for (auto x = row; x != row + depth; ++x) {
      second = std::max(second, std::min(first, *x));
      first = std::max(first, *x);
    }
    // The runner-up of a row with one unmasked entry says nothing about the range.
    const float top = std::max(std::min(first, second + margin), first - 2 * margin);
    std::transform(row, row + depth, row, [&](float x) { return Interval{top - margin, top}.clamp(x); });
  }
  return values;
}

const ops::Softmax* plain_softmax(const Node& node) {
  const auto* softmax = node.op.as<ops::Softmax>();
  return softmax != nullptr && !softmax->log && softmax->beta > 0 ? softmax : nullptr;
}

int64_t peak_bytes(const Graph& graph) {
  int64_t live = 0;
  for (const Port& input : graph.inputs()) live += input.value.type().bytes();
  for (const State& state : graph.states()) live += state.current.type().bytes();
  int64_t peak = live;
  ValueSet released;
  for (const Node* node : graph.nodes()) {
    for (const Value output : node->outputs) live += output.type().bytes();
    peak = std::max(peak, live);
    for (const Value input : node->inputs) {
      const bool ends = input.producer() != nullptr && graph.readers(input).back() == node && !graph.is_result(input);
      if (ends && released.insert(input).second) live -= input.type().bytes();
    }
  }
  return peak;
}

/// Keeps the inputs and states of some of the samples.
class ExampleKeeper {
 public:
  ExampleKeeper(const Graph& graph, int64_t samples, int64_t most) : samples_(samples) {
    for (const Port& input : graph.inputs()) slots_.emplace(input.value, slots_.size());
    for (const State& state : graph.states()) slots_.emplace(state.current, slots_.size());
    examples_.assign(affordable_examples(graph, std::min(samples, most)), std::vector<Tensor>(slots_.size()));
  }

  void offer(int64_t sample, Value value, const Tensor& tensor) {
    const size_t* slot = find_entry(slots_, value);
    const int64_t example = sample * std::ssize(examples_) / samples_;
    const bool is_last_of_example = (sample + 1) * std::ssize(examples_) / samples_ > example;
    if (slot != nullptr && is_last_of_example) examples_[example][*slot] = tensor;
  }
  Examples take() { return std::move(examples_); }

 private:
  int64_t samples_;
  ValueMap<size_t> slots_;
  Examples examples_;
};

}  // namespace

int64_t affordable_examples(const Graph& graph, int64_t most) {
  constexpr int64_t kBudgetBytes = 14 << 20;
  constexpr int64_t kFewestExamples = 16;
  return std::min(most, std::max(kFewestExamples, kBudgetBytes / std::max<int64_t>(peak_bytes(graph), 1)));
}

void observe(const Graph& graph, const data::Samples& samples, const Options& options, std::string_view stage,
             const SampleObserver& observer) {
  const bool stateful = !graph.states().empty();
  Interpreter in_sequence(graph);
  std::mutex mutex;
  int64_t done = 0;
  parallel_for(samples.count(), stateful ? 1 : options.threads, [&](int64_t sample) {
    Interpreter alone(graph);
    (stateful ? in_sequence : alone)
        .run(samples.at(sample),
             [&](const Graph& owner, Value value, const Tensor& tensor) { observer(sample, owner, value, tensor); });
    const std::scoped_lock lock(mutex);
    if (options.progress) options.progress(stage, ++done, samples.count());
  });
}

Examples take_examples(const Graph& graph, const data::Samples& samples, int64_t most, const Options& options) {
  ExampleKeeper keeper(graph, samples.count(), most);
  observe(graph, samples, options, "holding out", [&](int64_t sample, const Graph&, Value value, const Tensor& tensor) {
    keeper.offer(sample, value, tensor);
  });
  return keeper.take();
}

Statistics calibrate(const Graph& graph, const data::Samples& samples, int64_t most_examples, const Options& options) {
  Statistics statistics;
  ValueMap<std::mutex> locks;
  for_each_graph(graph, [&](const Graph& part) {
    for (size_t id = 0; id < part.value_count(); ++id) {
      const Value value = part.value(id);
      if (!is_float_activation(value)) continue;
      statistics.values[value];
      locks[value];
      if (value.producer() != nullptr && plain_softmax(*value.producer()) != nullptr) statistics.logits[value];
    }
  });
  ExampleKeeper keeper(graph, samples.count(), most_examples);
  observe(graph, samples, options, "calibrating",
          [&](int64_t sample, const Graph& part, Value value, const Tensor& tensor) {
            keeper.offer(sample, value, tensor);
            if (!is_float_activation(value)) return;
            const std::scoped_lock lock(locks.at(value));
            statistics.values.at(value).add(tensor.data<float>());
            for (const Node* reader : part.readers(value)) {
              if (const ops::Softmax* softmax = plain_softmax(*reader)) {
                statistics.logits.at(reader->output()).add(effective_logits(tensor, softmax->beta));
              }
            }
          });
  statistics.examples = keeper.take();
  return statistics;
}

}  // namespace firn::quantize
