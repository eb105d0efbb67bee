#include <cmath>
#include <nlohmann/json.hpp>

#include "report/names.h"
#include "report/report.h"

namespace firn::report {
namespace {

using Json = nlohmann::ordered_json;

/// The shortest decimal that reads back as the same float.
double short_decimal(float number) { return std::stod(fmt::format("{}", number)); }

Json type_json(const Type& type) {
  Json json = {{"dtype", to_string(type.dtype)}, {"shape", type.shape}, {"bytes", type.bytes()}};
  if (type.is_quantized() && !type.quant.per_axis()) {
    json["scale"] = short_decimal(type.quant.scale());
    json["zero_point"] = type.quant.zero_point();
  }
  return json;
}

/// Inputs, outputs or states. `id` is what operators refer to.
Json port_json(const std::string& name, Value value) {
  Json json = {{"name", name}, {"id", value.id()}};
  json.update(type_json(value.type()));
  return json;
}

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) list.push_back(port_json(port.name, port.value));
  return list;
}

Json operator_json(const Node& node) {
  Json inputs = Json::array();
  int64_t constant_bytes = 0;
  for (const Value input : node.inputs) {
    if (input.constant() == nullptr) inputs.push_back(input.id());
    if (input.constant() != nullptr) constant_bytes += input.type().bytes();
  }
  Json outputs = Json::array();
  for (const Value output : node.outputs) {
    outputs.push_back({{"id", output.id()}});
    outputs.back().update(type_json(output.type()));
  }
  return {{"name", node.origin.name()}, {"op", operator_label(node.op)}, {"inputs", inputs},
          {"outputs", outputs},         {"macs", node.macs()},           {"constant_bytes", constant_bytes}};
}

void add_graph(const Graph& graph, Json& json) {
  json["inputs"] = ports_json(graph.inputs());
  json["outputs"] = ports_json(graph.outputs());
  json["states"] = Json::array();
  for (const State& state : graph.states()) json["states"].push_back(port_json(state.name, state.current));
  json["operators"] = Json::array();
  for (const Node* node : graph.nodes()) json["operators"].push_back(operator_json(*node));
}

void add_cost_fields(const bench::Cost& cost, Json& json) {
  json["instructions"] = cost.instructions;
  if (cost.cycles) json["cycles"] = *cost.cycles;
}

Json layers_json(const Report& report) {
  Json list = Json::array();
  for (const codegen::LayerReport& layer : report.code->program.layers) {
    Json json = {{"name", layer.origin.name()},
                 {"source_nodes", layer.origin.names},
                 {"op", layer.op},
                 {"kernel", layer.kernel},
                 {"output", type_json(layer.output)},
                 {"macs", layer.macs},
                 {"flash_bytes", layer.flash_bytes},
                 {"arena_bytes", layer.arena_bytes},
                 {"estimated_cycles", layer.estimated_cycles}};
    if (report.benchmark) add_cost_fields(report.benchmark->measured.layers.at(list.size()), json);
    list.push_back(std::move(json));
  }
  return list;
}

Json buffers_json(const codegen::Program& program) {
  Json list = Json::array();
  for (const codegen::BufferReport& buffer : program.buffers) {
    list.push_back({{"name", buffer.name},
                    {"offset", buffer.offset},
                    {"bytes", buffer.bytes},
                    {"first_layer", buffer.first_layer},
                    {"last_layer", buffer.last_layer}});
  }
  return list;
}

/// Figures in decibels, rounded so that the last bits of a sum do not show.
double hundredths(double number) { return std::round(number * 100) / 100; }

Json errors_json(const std::vector<quantize::TensorError>& errors) {
  Json list = Json::array();
  for (const quantize::TensorError& tensor : errors) {
    Json json = {{"name", tensor.name}, {"dtype", to_string(tensor.dtype)}, {"sqnr_db", hundredths(tensor.sqnr_db)}};
    if (!tensor.op.empty()) json.update({{"op", tensor.op}, {"loss_db", hundredths(tensor.loss_db)}});
    list.push_back(std::move(json));
  }
  return list;
}

Json validation_json(const quantize::Validation& validation) {
  Json json = {{"samples", validation.samples}, {"outputs", errors_json(validation.outputs)}};
  if (validation.agreement) json["agreement"] = *validation.agreement;
  if (validation.float_top1) json["float_top1"] = *validation.float_top1;
  if (validation.quantized_top1) json["quantized_top1"] = *validation.quantized_top1;
  return json;
}

void add_totals(const Report& report, Json& json) {
  json["macs"] = report.graph.macs();
  if (!report.code) return;
  json["target"] = report.code->target;
  json["optimize"] = report.code->goal;
  json["arena_bytes"] = report.code->program.arena_bytes;
  json["stack_bytes"] = report.code->program.stack_bytes;
  json["flash_bytes"] = report.code->program.flash_bytes;
  if (report.tflm_arena_bytes) json["tflm_arena_bytes"] = *report.tflm_arena_bytes;
  if (!report.benchmark) return;
  const bench::Measurement& measured = report.benchmark->measured;
  json["cpu"] = report.benchmark->cpu;
  json["samples"] = measured.outputs.size();
  add_cost_fields(measured.invoke, json);
  json["ram_bytes"] = measured.ram_bytes;
  // What was measured replaces the estimates.
  json["stack_bytes"] = measured.stack_bytes;
  json["flash_bytes"] = measured.flash_bytes;
}

}  // namespace

std::string to_json(const Report& report) {
  Json json = {{"name", report.name}, {"format", report.format}};
  add_totals(report, json);
  add_graph(report.graph, json);
  if (report.code) {
    json["layers"] = layers_json(report);
    json["buffers"] = buffers_json(report.code->program);
  }
  if (report.quantization) {
    json["quantization"] = {{"samples", report.quantization->samples},
                            {"outputs", errors_json(report.quantization->outputs)},
                            {"layers", errors_json(report.quantization->layers)}};
  }
  if (report.validation) json["validation"] = validation_json(*report.validation);
  // ASCII alone, so that a model's names can do nothing to a terminal.
  return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace firn::report
