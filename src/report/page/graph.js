const BOX = { width: 136, height: 34, column: 146, row: 50 };
const MOST_BOXES = 2000;

// Each box knows the boxes that it reads from, and lies one row below the lowest of them.
function graphBoxes(report) {
  const boxes = [];
  const producers = new Map();
  const add = (box, reads, writes) => {
    box.sources = reads.map((id) => producers.get(id)).filter(Boolean);
    box.row = greatest(box.sources.map((source) => source.row + 1));
    for (const id of writes) producers.set(id, box);
    boxes.push(box);
  };
  const port = (title, about) => ({ title, kind: "port", name: about.name, type: about });
  for (const input of report.inputs) add(port("input", input), [], [input.id]);
  for (const state of report.states) add(port("state", state), [], [state.id]);
  for (const node of report.operators.slice(0, MOST_BOXES)) {
    const box = { title: node.op, kind: node.macs ? "heavy" : "", name: node.name, type: node.outputs[0] };
    add(box, node.inputs, node.outputs.map((output) => output.id));
  }
  for (const output of report.outputs) add(port("output", output), [output.id], []);
  return boxes;
}

// Centres each row, with its boxes in the order of their sources. Returns the size of the picture.
function placeBoxes(boxes) {
  const rows = [];
  for (const box of boxes) (rows[box.row] ??= []).push(box);
  const width = greatest(rows.map((row) => row.length)) * BOX.column + 110;
  const pull = (box) => box.sources.reduce((sum, source) => sum + source.x, 0) / (box.sources.length || 1);
  for (const row of rows) {
    row.sort((a, b) => pull(a) - pull(b)).forEach((box, k) => {
      box.x = width / 2 + (k - (row.length - 1) / 2) * BOX.column;
      box.y = box.row * BOX.row + 1;
    });
  }
  return { width, height: rows.length * BOX.row };
}

// An edge that skips rows bows out, around the boxes between its ends.
function edgePath(from, to) {
  const [top, bottom] = [from.y + BOX.height, to.y];
  if (to.row === from.row + 1) return `M${from.x},${top} L${to.x},${bottom}`;
  const side = Math.max(from.x, to.x) + BOX.width / 2 + Math.min(50, 8 * (to.row - from.row));
  return `M${from.x},${top} Q${side},${top} ${side},${top + 25} V${bottom - 25} Q${side},${bottom} ${to.x},${bottom}`;
}

function boxPicture(box) {
  const label = (y, kind, text) => svg("text", { x: box.x, y: box.y + y, class: kind, "text-anchor": "middle" }, text);
  return svg("g", { class: `node ${box.kind}` },
    svg("title", {}, box.name),
    svg("rect", { x: box.x - BOX.width / 2, y: box.y, width: BOX.width, height: BOX.height, rx: 5 }),
    label(14, "", box.title),
    label(28, "faint", typeText(box.type)));
}

function graphSection(report) {
  const boxes = graphBoxes(report);
  const size = placeBoxes(boxes);
  const edges = boxes.flatMap((box) => box.sources.map((from) => svg("path", { class: "edge", d: edgePath(from, box) })));
  const cut = report.operators.length > MOST_BOXES ? ` Only the first ${count(MOST_BOXES)} operators are drawn.` : "";
  const frame = { viewBox: `0 0 ${size.width} ${size.height}`, width: "100%" };
  frame.style = `min-width: ${size.width * 0.6}px; max-width: ${size.width}px`;
  return section("Graph", `After optimization. Point at a box for its name.${cut}`, svg("svg", frame, edges, boxes.map(boxPicture)));
}
