const BOX = { width: 136, height: 34, column: 146, row: 54 };
const LANE = 16;
const MOST_BOXES = 2000;
const MOST_WAYPOINTS = 50000;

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
  const used = new Set([...report.operators.flatMap((node) => node.inputs), ...report.outputs.map((output) => output.id)]);
  for (const node of report.operators.slice(0, MOST_BOXES)) {
    const type = node.outputs.find((output) => used.has(output.id)) ?? node.outputs[0];
    const box = { title: node.op, kind: node.macs ? "heavy" : "", name: node.name, type };
    add(box, node.inputs, node.outputs.map((output) => output.id));
  }
  for (const output of report.outputs) add(port("output", output), [output.id], []);
  return boxes;
}

// An edge that skips rows gets a waypoint in each, so that it passes between the boxes. The edges from one box share them.
function addWaypoints(boxes) {
  const waypoints = [];
  const anchor = (source, row) => {
    const lane = (source.lane ??= [source]);
    while (lane.at(-1).row < row && waypoints.length < MOST_WAYPOINTS) {
      lane.push({ isWaypoint: true, row: lane.at(-1).row + 1, sources: [lane.at(-1)] });
      waypoints.push(lane.at(-1));
    }
    return lane[row - source.row] ?? lane.at(-1);
  };
  for (const box of boxes) box.sources = [...new Set(box.sources)].map((source) => anchor(source, box.row - 1));
  return waypoints;
}

// Orders each row as its sources are, and centres its boxes on x = 0. Returns the frame of the picture.
function place(items) {
  const rows = [];
  for (const item of items) (rows[item.row] ??= []).push(item);
  const mean = (some) => some.reduce((sum, item) => sum + item.x, 0) / (some.length || 1);
  const widthOf = (item) => (item.isWaypoint ? LANE : BOX.column);
  for (const row of rows) {
    let end = 0;
    for (const item of row.sort((a, b) => mean(a.sources) - mean(b.sources))) {
      item.x = end + widthOf(item) / 2;
      item.y = item.row * BOX.row + 1;
      end += widthOf(item);
    }
    const centre = mean(row.filter((item) => !item.isWaypoint));
    for (const item of row) item.x -= centre;
  }
  const left = greatest(items.map((item) => widthOf(item) / 2 - item.x));
  const right = greatest(items.map((item) => widthOf(item) / 2 + item.x));
  return { left, width: left + right, height: rows.length * BOX.row };
}

function edgePath(from, to) {
  const top = from.y + BOX.height;
  const middle = (top + to.y) / 2;
  return `M${from.x},${top} C${from.x},${middle} ${to.x},${middle} ${to.x},${to.y}${to.isWaypoint ? ` v${BOX.height}` : ""}`;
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
  const items = [...boxes, ...addWaypoints(boxes)];
  const { left, width, height } = place(items);
  const edges = svg("path", { class: "edge", d: items.flatMap((to) => to.sources.map((from) => edgePath(from, to))).join(" ") });
  const cut = report.operators.length > MOST_BOXES ? ` Only the first ${count(MOST_BOXES)} operators are drawn.` : "";
  const frame = { viewBox: `${-left} 0 ${width} ${height}`, width: "100%" };
  frame.style = `min-width: ${width * 0.75}px; max-width: ${width}px`;
  const drawn = section("Graph", `After optimization. Point at a box for its name.${cut}`, svg("svg", frame, edges, boxes.map(boxPicture)));
  drawn.className = width > 3 * BOX.column + 2 * LANE ? "graph wide" : "graph";
  // A graph that is wider than its frame opens at its inputs, once the page is laid out.
  const view = drawn.querySelector(".scroll");
  requestAnimationFrame(() => (view.scrollLeft = (view.scrollWidth * left) / width - view.clientWidth / 2));
  return drawn;
}
