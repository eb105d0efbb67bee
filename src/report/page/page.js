function figures(report) {
  const figure = (label, value, unit) =>
    value !== undefined && html("div", { class: "figure" }, label, html("b", {}, count(value) + unit));
  const errors = report.quantization?.outputs.map((output) => output.sqnr_db) ?? [];
  return html("div", { class: "figures" },
    figure("Arena", report.arena_bytes, " B"),
    figure("Stack, at most", report.stack_bytes, " B"),
    figure("Flash, estimated", report.flash_bytes, " B"),
    figure("MACs", report.macs, ""),
    figure("Signal to noise", errors.length ? Math.min(...errors) : undefined, " dB"));
}

function portSection(report) {
  const ports = ["input", "output", "state"].flatMap((role) => report[`${role}s`].map((port) => ({ role, ...port })));
  return section("Inputs and outputs", "", table(ports, [
    ["", (port) => port.role],
    ["Name", (port) => nameText(port.name)],
    ["Type", typeText],
    ["Scale", (port) => String(port.scale ?? "")],
    ["Zero point", (port) => String(port.zero_point ?? "")],
  ]));
}

function arenaSection(report) {
  const [left, top, width, height] = [56, 8, 780, 190];
  const x = (layer) => left + (width * layer) / Math.max(1, report.layers.length);
  const y = (offset) => top + height * (1 - offset / Math.max(1, report.arena_bytes));
  const label = (atX, atY, anchor, text) => svg("text", { x: atX, y: atY, class: "faint", "text-anchor": anchor }, text);
  const rules = [0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * report.arena_bytes)).flatMap((offset) => [
    svg("line", { class: "rule", x1: left, x2: left + width, y1: y(offset), y2: y(offset) }),
    label(left - 6, y(offset) + 3, "end", count(offset)),
  ]);
  const step = Math.ceil(report.layers.length / 30);
  const ticks = report.layers.map((_, k) => k % step === 0 && label(x(k + 0.5), top + height + 14, "middle", `${k}`));
  const buffers = report.buffers.map((buffer) => {
    const [start, end] = [x(Math.max(0, buffer.first_layer)), x(Math.min(buffer.last_layer + 1, report.layers.length))];
    const high = y(buffer.offset + buffer.bytes);
    return svg("rect", { class: "buffer", x: start, y: high, width: Math.max(1, end - start), height: y(buffer.offset) - high },
      svg("title", {}, `${buffer.name}: ${count(buffer.bytes)} bytes at ${count(buffer.offset)}`));
  });
  return section("Arena", "Byte offset over the layers. Where buffers overlap, a layer writes over input that it has used.",
    svg("svg", { class: "arena", viewBox: `0 0 ${left + width + 4} ${top + height + 20}`, width: "100%" }, rules, ticks, buffers));
}

function layerSection(report) {
  return section("Layers", "Cycles are the cost model's guess; firn bench measures.", table(report.layers, [
    ["#", (_, index) => String(index)],
    ["Name", (layer) => nameText(layer.name)],
    ["Kernel", (layer) => layer.kernel],
    ["Output", (layer) => typeText(layer.output)],
    ["MACs", (layer) => layer.macs],
    ["Cycles", (layer) => layer.estimated_cycles],
    ["Flash", (layer) => layer.flash_bytes],
    ["Arena", (layer) => layer.arena_bytes],
  ]));
}

function operatorSection(report) {
  return section("Operators", "", table(report.operators, [
    ["Name", (node) => nameText(node.name)],
    ["Operator", (node) => node.op],
    ["Output", (node) => typeText(node.outputs[0])],
    ["MACs", (node) => node.macs],
    ["Constant bytes", (node) => node.constant_bytes],
  ]));
}

function errorSection({ held_out, inputs, layers, outputs }) {
  const samples = held_out ? `${count(held_out)} samples held out from fitting` : "the one sample that it was fitted to";
  const note = `Against the float model, on ${samples}. The loss is what the layer itself adds.`;
  const ports = table([...inputs, ...outputs], [
    ["Input or output", (port) => nameText(port.name)],
    ["Precision", (port) => port.precision],
    ["Why", (port) => port.reason],
    ["Signal to noise, dB", (port) => String(port.sqnr_db ?? "")],
    ["Worst column, dB", (port) => String(port.column_sqnr_db ?? "")],
    ["Same class", (port) => (port.agreement === undefined ? "" : `${(100 * port.agreement).toFixed(1)}%`)],
  ]);
  return section("Precision and error", note, [ports, table(layers, [
    ["Name", (layer) => nameText(layer.name)],
    ["Operator", (layer) => layer.op],
    ["Precision", (layer) => layer.precision],
    ["Why", (layer) => layer.reason],
    ["Signal to noise, dB", (layer) => layer.sqnr_db],
    ["Loss, dB", (layer) => layer.loss_db],
  ])]);
}

const report = JSON.parse(document.getElementById("data").textContent);
document.title = `${report.name}: firn report`;
document.body.append(
  html("h1", {}, report.name, html("small", {}, [report.format, report.target, report.optimize].filter(Boolean).join(", "))),
  figures(report),
  html("div", { class: "columns" },
    graphSection(report),
    html("div", { class: "stack" },
      portSection(report),
      report.layers ? [arenaSection(report), layerSection(report)] : operatorSection(report),
      report.quantization && errorSection(report.quantization))));
