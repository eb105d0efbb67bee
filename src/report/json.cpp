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

Json layers_json(const View& view) {
  Json list = Json::array();
  for (const codegen::LayerReport& layer : view.build->program.layers) {
    Json json = {{"name", layer.origin.name()},
                 {"source_nodes", layer.origin.names},
                 {"op", layer.op},
                 {"kernel", layer.kernel},
                 {"output", type_json(layer.output)},
                 {"macs", layer.macs},
                 {"flash_bytes", layer.flash_bytes},
                 {"arena_bytes", layer.arena_bytes},
                 {"estimated_cycles", layer.estimated_cycles}};
    if (view.benchmark != nullptr) add_cost_fields(view.benchmark->measured.layers.at(list.size()), json);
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
    if (tensor.choice)
      json.update({{"precision", to_string(tensor.choice->precision)}, {"reason", explain(*tensor.choice)}});
    if (tensor.column_sqnr_db) json["column_sqnr_db"] = hundredths(*tensor.column_sqnr_db);
    if (tensor.agreement) json["agreement"] = *tensor.agreement;
    list.push_back(std::move(json));
  }
  return list;
}

Json quantization_json(const quantize::Report& report) {
  Json inputs = errors_json(report.inputs);
  for (Json& input : inputs) input.erase("sqnr_db");
  return {{"samples", report.samples},
          {"held_out", report.held_out},
          {"inputs", inputs},
          {"outputs", errors_json(report.outputs)},
          {"layers", errors_json(report.layers)}};
}

Json validation_json(const quantize::Validation& validation) {
  Json json = {{"samples", validation.samples}, {"outputs", errors_json(validation.outputs)}};
  if (validation.agreement) json["agreement"] = *validation.agreement;
  if (validation.float_top1) json["float_top1"] = *validation.float_top1;
  if (validation.quantized_top1) json["quantized_top1"] = *validation.quantized_top1;
  return json;
}

Json streaming_json(const passes::Streaming& streaming) {
  Json whole = Json::array();
  for (const passes::WholeLayer& layer : streaming.whole_layers) {
    whole.push_back(
        {{"name", layer.origin.name()}, {"op", layer.op}, {"reason", layer.reason}, {"followers", layer.followers}});
  }
  return {{"axis", streaming.slide.axis},   {"step", streaming.slide.step},         {"window", streaming.window},
          {"warm_up", streaming.warm_up()}, {"window_macs", streaming.window_macs}, {"whole_layers", whole}};
}

void add_totals(const View& view, Json& json) {
  json["macs"] = view.graph().macs();
  if (view.build == nullptr) return;
  json["target"] = view.build->options.target.name;
  json["optimize"] = goal_label(*view.build);
  json["arena_bytes"] = view.build->program.arena_bytes;
  json["stack_bytes"] = view.build->program.stack_bytes;
  json["flash_bytes"] = view.build->program.flash_bytes;
  if (view.build->options.input_rows) json["input_rows_kept"] = view.build->program.input_rows_kept;
  if (view.tflm != nullptr) json["tflm_arena_bytes"] = view.tflm->arena_bytes;
  if (view.benchmark == nullptr) return;
  const bench::Measurement& measured = view.benchmark->measured;
  json["cpu"] = view.benchmark->cpu;
  json["samples"] = measured.outputs.size();
  add_cost_fields(measured.invoke, json);
  json["ram_bytes"] = measured.ram_bytes;
  // What was measured replaces the estimates.
  json["stack_bytes"] = measured.stack_bytes;
  json["flash_bytes"] = measured.flash_bytes;
}

}  // namespace

std::string to_json(const View& view) {
  Json json = {{"name", view.model.name}, {"format", to_string(view.model.format)}};
  add_totals(view, json);
  add_graph(view.graph(), json);
  if (!view.model.classes.empty()) json["classes"] = view.model.classes;
  if (view.build != nullptr) {
    json["layers"] = layers_json(view);
    json["buffers"] = buffers_json(view.build->program);
    if (view.build->streaming) json["streaming"] = streaming_json(*view.build->streaming);
  }
  if (view.model.quantization) json["quantization"] = quantization_json(*view.model.quantization);
  if (view.model.validation) json["validation"] = validation_json(*view.model.validation);
  // ASCII alone, so that a model's names can do nothing to a terminal.
  return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace firn::report
