#include <algorithm>
#include <map>

#include "report/names.h"
#include "report/report.h"
#include "support/text.h"

namespace firn::report {
namespace {

std::string bold(std::string_view text, bool colour) {
  return colour ? fmt::format("\x1b[1m{}\x1b[0m", text) : std::string(text);
}

std::string bytes_text(int64_t bytes) { return with_commas(bytes) + " bytes"; }

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string operator_counts(const Graph& graph) {
  std::map<std::string, int64_t> counts;
  for (const Node* node : graph.nodes()) ++counts[operator_label(node->op)];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  return parts.empty() ? "none" : join(parts);
}

std::string sqnr_text(const std::vector<quantize::TensorError>& outputs, const std::string& samples) {
  if (outputs.empty()) return fmt::format("{}, no float output", samples);
  const auto worst = std::ranges::min_element(outputs, {}, &quantize::TensorError::sqnr_db);
  return fmt::format("{:.1f} dB signal to noise at \"{}\", on {}", worst->sqnr_db, worst->name, samples);
}

std::string quantization_text(const quantize::Report& report) {
  if (report.held_out == 0) return sqnr_text(report.outputs, "the one sample that it was fitted to");
  std::string text = sqnr_text(report.outputs, with_commas(report.held_out) + " held-out samples");
  std::optional<double> column_db;
  std::optional<double> agreement;
  for (const quantize::TensorError& output : report.outputs) {
    if (output.column_sqnr_db) column_db = std::min(column_db.value_or(*output.column_sqnr_db), *output.column_sqnr_db);
    if (output.agreement) agreement = std::min(agreement.value_or(1), *output.agreement);
  }
  if (column_db) text += fmt::format("; {:.1f} dB in the worst column", *column_db);
  if (agreement) text += fmt::format("; the same class on {}", percent(*agreement));
  return text;
}

/// As in "layers: 12 int8, 2 int16 (for accuracy)".
std::string precision_counts(const quantize::Report& report) {
  std::map<std::pair<quantize::Precision, quantize::Reason>, int64_t> counts;
  for (const quantize::TensorError& layer : report.layers) ++counts[{layer.choice->precision, layer.choice->reason}];
  std::vector<std::string> parts;
  for (const auto& [choice, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(choice.first)));
    if (choice.second != quantize::Reason::none) parts.back() += fmt::format(" ({})", to_string(choice.second));
  }
  return parts.empty() ? "no layers" : "layers: " + join(parts);
}

std::string validation_text(const quantize::Validation& validation) {
  std::string text = sqnr_text(validation.outputs, with_commas(validation.samples) + " samples");
  if (validation.agreement) text += fmt::format("; the same answer on {}", percent(*validation.agreement));
  if (validation.float_top1 && validation.quantized_top1) {
    text += fmt::format("; top-1 {} (float {})", percent(*validation.quantized_top1), percent(*validation.float_top1));
  }
  return text;
}

using Row = std::vector<std::string>;

/// The first `text_columns` are aligned left, the others right; the last is free, since names may be long.
std::string aligned(const std::vector<Row>& rows, size_t text_columns, bool colour) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (i < text_columns ? row[i] + padding : padding + row[i]) + "  ";
    }
    text += bold(printable(line + row.back()), colour && &row == &rows.front()) + "\n";
  }
  return text;
}

std::string short_type(const Type& type) { return fmt::format("{}[{}]", to_string(type.dtype), join(type.shape, "x")); }

/// A .tflite file joins the names of fused nodes with semicolons; the first identifies the layer.
std::string short_name(const Origin& origin) {
  const std::string name = origin.name();
  return name.substr(0, name.find(';'));
}

std::vector<Row> node_rows(const Graph& graph) {
  std::vector<Row> rows = {{"#", "operator", "output", "MACs", "name"}};
  for (const Node* node : graph.nodes()) {
    rows.push_back({std::to_string(rows.size() - 1), operator_label(node->op), short_type(node->output().type()),
                    with_commas(node->macs()), short_name(node->origin)});
  }
  return rows;
}

std::vector<Row> layer_rows(const View& view) {
  std::vector<Row> rows = {{"#", "kernel", "output", "MACs", "flash", "arena", "name"}};
  for (const codegen::LayerReport& layer : view.build->program.layers) {
    rows.push_back({std::to_string(rows.size() - 1), layer.kernel, short_type(layer.output), with_commas(layer.macs),
                    with_commas(layer.flash_bytes), with_commas(layer.arena_bytes), short_name(layer.origin)});
  }
  if (view.benchmark == nullptr) return rows;
  const auto add_cell = [&](size_t row, std::string cell) { rows[row].insert(rows[row].end() - 1, std::move(cell)); };
  const bench::Measurement& measured = view.benchmark->measured;
  add_cell(0, "instructions");
  if (measured.invoke.cycles) add_cell(0, "cycles");
  for (size_t i = 0; i < measured.layers.size(); ++i) {
    add_cell(i + 1, with_commas(measured.layers[i].instructions));
    if (measured.invoke.cycles) add_cell(i + 1, with_commas(measured.layers[i].cycles.value_or(0)));
  }
  return rows;
}

std::vector<Row> precision_rows(const quantize::Report& report) {
  std::vector<Row> rows = {{"operator", "precision", "why", "dB", "name"}};
  for (const quantize::TensorError& layer : report.layers) {
    rows.push_back({layer.op, std::string(to_string(layer.choice->precision)), explain(*layer.choice),
                    fmt::format("{:.1f}", layer.sqnr_db), short_name({{layer.name}})});
  }
  return rows;
}

std::string estimate_lines(const codegen::Program& program, bool colour) {
  return summary_line("RAM",
                      fmt::format("{} of arena, and at most {} of stack", bytes_text(program.arena_bytes),
                                  with_commas(program.stack_bytes)),
                      colour) +
         summary_line("flash", "about " + bytes_text(program.flash_bytes), colour);
}

std::string measured_lines(const pipeline::Benchmark& benchmark, bool colour) {
  const bench::Measurement& measured = benchmark.measured;
  std::string text =
      summary_line(
          "RAM",
          fmt::format("{}, of which {} are stack", bytes_text(measured.ram_bytes), with_commas(measured.stack_bytes)),
          colour) +
      summary_line("flash", bytes_text(measured.flash_bytes), colour) +
      summary_line("instructions",
                   fmt::format("{} on an emulated {}", with_commas(measured.invoke.instructions), benchmark.cpu),
                   colour);
  if (measured.invoke.cycles) {
    text += summary_line("cycles", with_commas(*measured.invoke.cycles) + ", estimated with zero wait states", colour);
  }
  return text;
}

std::string input_rows_text(const pipeline::Build& build) {
  const int64_t rows = build.graph.inputs()[0].value.size(1);
  if (build.program.input_rows_kept < rows)
    return fmt::format("{} of {} at a time", build.program.input_rows_kept, rows);
  return fmt::format("all {} at once: the first layer needs them so, or fewer would save no RAM", rows);
}

std::string streaming_lines(const passes::Streaming& streaming, bool colour) {
  std::string text = summary_line(
      "streaming",
      fmt::format("{} of {} frames along axis {} in each call; exact from call {}; the whole window takes {} MACs",
                  streaming.slide.step, streaming.window, streaming.slide.axis, streaming.warm_up(),
                  with_commas(streaming.window_macs)),
      colour);
  for (const passes::WholeLayer& layer : streaming.whole_layers) {
    const std::string followers = layer.followers == 0   ? ""
                                  : layer.followers == 1 ? " and the layer after it"
                                                         : fmt::format(" and the {} layers after it", layer.followers);
    text += summary_line("whole window",
                         fmt::format("{} \"{}\"{}: {}", layer.op, short_name(layer.origin), followers, layer.reason),
                         colour);
  }
  return text;
}

}  // namespace

std::string summary_line(std::string_view label, std::string_view text, bool colour) {
  return fmt::format("{}  {}\n", bold(fmt::format("{:>12}", label), colour), printable(text));
}

std::string summary_text(const View& view, bool colour) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& content) {
    text += summary_line(label, content, colour);
  };
  const auto port = [&](std::string_view label, const std::string& name, Value value) {
    line(label, fmt::format("\"{}\" {}", name, to_string(value.type())));
  };
  line("model", fmt::format("{} ({})", view.model.name, to_string(view.model.format)));
  for (const Port& input : view.graph().inputs()) port("input", input.name, input.value);
  for (const Port& output : view.graph().outputs()) port("output", output.name, output.value);
  const bool streams = view.build != nullptr && view.build->streaming;
  if (!streams) {
    for (const State& state : view.graph().states()) port("state", state.name, state.current);
  }
  line("operators", operator_counts(view.graph()));
  line("MACs", with_commas(view.graph().macs()));
  if (streams) text += streaming_lines(*view.build->streaming, colour);
  if (view.model.quantization) {
    line("precision", precision_counts(*view.model.quantization));
    line("quantized", quantization_text(*view.model.quantization));
  }
  if (view.model.validation) line("validated", validation_text(*view.model.validation));
  if (view.build != nullptr) {
    line("target", fmt::format("{}, {}", view.build->options.target.name, goal_label(*view.build)));
    if (view.build->options.input_rows) line("input rows", input_rows_text(*view.build));
    text += view.benchmark != nullptr ? measured_lines(*view.benchmark, colour)
                                      : estimate_lines(view.build->program, colour);
  }
  if (view.tflm != nullptr) line("TFLM arena", bytes_text(view.tflm->arena_bytes));
  return text;
}

std::string layer_table(const View& view, bool colour) {
  const std::string table = aligned(view.build != nullptr ? layer_rows(view) : node_rows(view.graph()), 3, colour);
  return view.model.quantization ? table + "\n" + aligned(precision_rows(*view.model.quantization), 3, colour) : table;
}

}  // namespace firn::report
