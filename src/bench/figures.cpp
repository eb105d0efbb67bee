#include "bench/figures.h"

#include <algorithm>
#include <sstream>

namespace firn::bench {
namespace {

struct SampleCost {
  Cost total;
  std::vector<Cost> layers;
};

void add_cost(Cost& sum, const Cost& part, int64_t sign = 1) {
  sum.instructions += sign * part.instructions;
  if (part.cycles) sum.cycles = sum.cycles.value_or(0) + sign * *part.cycles;
}

Cost next_window(int64_t instructions, std::istream& cycle_lines) {
  int64_t cycles = 0;
  return {instructions, cycle_lines >> cycles ? std::optional(cycles) : std::nullopt};
}

}  // namespace

Measurement read_figures(const std::string& figures, const std::string& cycles) {
  std::istringstream lines(figures);
  std::istringstream cycle_lines(cycles);
  Measurement result;
  std::vector<SampleCost> samples;
  SampleCost sample;
  Cost overhead;
  Cost window;
  std::string key;
  for (int64_t value = 0; lines >> key >> std::hex >> value;) {
    if (key == "flash") {
      result.flash_bytes = value;
    } else if (key == "static-ram") {
      result.ram_bytes = value;
    } else if (key == "empty-window") {
      overhead = next_window(value, cycle_lines);
    } else if (key == "window") {
      window = next_window(value, cycle_lines);
      add_cost(window, overhead, -1);
      add_cost(sample.total, window);
    } else if (key == "of-layer") {
      sample.layers.resize(std::max<size_t>(sample.layers.size(), value + 1));
      add_cost(sample.layers[value], window);
    } else {
      result.stack_bytes = std::max(result.stack_bytes, value);
      // The windows before "init-stack" are the self-test's.
      if (key == "sample-stack") samples.push_back(sample);
      sample = {};
    }
  }
  result.ram_bytes += result.stack_bytes;
  if (samples.empty()) return result;
  std::ranges::stable_sort(samples, {}, [](const SampleCost& cost) { return cost.total.instructions; });
  result.invoke = samples[(samples.size() - 1) / 2].total;
  result.layers = samples[(samples.size() - 1) / 2].layers;
  return result;
}

}  // namespace firn::bench
