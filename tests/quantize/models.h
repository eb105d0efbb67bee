// Seeded random models and data, and a measure of error that owes nothing to the quantizer's own.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "ir/interpreter.h"
#include "ir/loop.h"
#include "ir/verify.h"
#include "ops/build.h"
#include "quantize/quantize.h"

namespace firn::quantize {

class QuantizeTest : public testing::Test {
 protected:
  Tensor noise(const Shape& shape, float deviation = 1) {
    std::normal_distribution<float> normal(0, deviation);
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = normal(random);
    return Tensor::from_floats(shape, values);
  }
  Value weights(const Shape& shape) {
    return b.constant(noise(shape, std::sqrt(static_cast<float>(shape[0]) / static_cast<float>(element_count(shape)))));
  }
  Value input(const Shape& shape, const std::string& name = "x") { return b.input(name, {DType::f32, shape}); }
  Value dense(Value x, int64_t outputs, const std::string& name = "dense") {
    b.set_origin({{name}});
    const Value matrix = weights({outputs, x.size(-1)});  // drawn first, whichever argument a compiler starts with
    return ops::dense(b, x, matrix, b.constant(noise({outputs}, 0.1F)));
  }
  Graph finish(Value result) {
    b.output("y", result);
    return b.finish();
  }

  data::Samples samples_for(const Graph& graph, int64_t count) {
    std::vector<std::vector<Tensor>> all(count);
    for (std::vector<Tensor>& sample : all) {
      for (const Port& port : graph.inputs()) {
        // One rare outlier would otherwise decide the error of a small test set.
        for (float& x : sample.emplace_back(noise(port.value.shape())).mutable_data<float>())
          x = std::clamp(x, -3.0F, 3.0F);
      }
    }
    return {count, [all](int64_t index) { return all[index]; }};
  }

  Result quantized(const Graph& graph, int64_t samples = 100) {
    Result result = quantize(graph, samples_for(graph, samples), options, diagnostics);
    verify(result.graph);
    return result;
  }

  /// The real values of both models' first outputs, sample after sample.
  static std::pair<std::vector<float>, std::vector<float>> first_outputs(const Graph& exact, const Graph& integer,
                                                                         const data::Samples& samples) {
    Interpreter first(exact);
    Interpreter second(integer);
    std::vector<float> wanted;
    std::vector<float> got;
    for (int64_t i = 0; i < samples.count(); ++i) {
      std::vector<Tensor> inputs = samples.at(i);
      std::ranges::copy(first.run(inputs)[0].to_floats(), std::back_inserter(wanted));
      for (size_t k = 0; k < inputs.size(); ++k) {
        const Type& type = integer.inputs()[k].value.type();
        if (type.is_quantized()) inputs[k] = ops::converted(inputs[k], type.element());
      }
      const Tensor output = second.run(inputs)[0];
      std::ranges::copy((output.type().is_quantized() ? ops::converted(output, {}) : output).to_floats(),
                        std::back_inserter(got));
    }
    return {wanted, got};
  }

  /// The first output's signal-to-noise ratio on fresh data, in dB.
  double held_out_db(const Graph& exact, const Graph& integer) {
    const auto [wanted, got] = first_outputs(exact, integer, samples_for(exact, 50));
    double signal = 0;
    double error = 1e-30;
    for (size_t k = 0; k < got.size(); ++k) {
      signal += wanted[k] * wanted[k];
      error += (wanted[k] - got[k]) * (wanted[k] - got[k]);
    }
    return 10 * std::log10(signal / error);
  }

  /// The nodes with operator T, in loops too.
  template <typename T>
  static std::vector<const Node*> all_of(const Graph& graph) {
    std::vector<const Node*> found;
    for (const Node* node : graph.nodes()) {
      if (node->op.as<T>() != nullptr) found.push_back(node);
      if (const Loop* loop = node->op.as<Loop>()) std::ranges::copy(all_of<T>(loop->body), std::back_inserter(found));
    }
    return found;
  }

  static int64_t largest_float_tensor(const Graph& graph) {
    int64_t most = 0;
    for (const Node* node : graph.nodes()) {
      if (node->output().type().is_float()) most = std::max(most, node->output().type().count());
      if (const Loop* loop = node->op.as<Loop>()) most = std::max(most, largest_float_tensor(loop->body));
    }
    return most;
  }

  Builder b;
  std::mt19937 random{1};
  Options options{.min_sqnr_db = 0, .threads = 1};  // so that no search makes up for a poor integer form
  Diagnostics diagnostics;
};

}  // namespace firn::quantize
