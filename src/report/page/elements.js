// Strings become text nodes, never markup: they may come from the model.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en-US");
const typeText = (type) => `${type.dtype}[${type.shape.join("x")}]`;
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
// A .tflite file joins the names of fused nodes with semicolons; the first identifies the layer.
function nameText(name) {
  const first = name.split(";")[0];
  const shown = first.length > 120 ? `\u2026${first.slice(-120)}` : first;
  return html("div", { class: "name", title: name }, shown.split(/(?<=\/)/).flatMap((part) => [part, html("wbr", {})]));
}

const section = (title, note, body) =>
  html("section", {}, html("h2", {}, title), html("p", {}, note), html("div", { class: "scroll" }, body));

// Columns are [title, (row, index) => value]. Numbers get a bar for their share of the column's greatest.
function table(rows, columns) {
  const cells = rows.map((row, index) => columns.map(([, value]) => value(row, index)));
  const isNumber = (k) => typeof cells[0]?.[k] === "number";
  const tops = columns.map((_, k) => (isNumber(k) && greatest(cells.map((row) => row[k]))) || 1);
  const cell = (value, k) => isNumber(k)
    ? html("td", { class: "number", style: `--share: ${(100 * value) / tops[k]}%` }, count(value))
    : html("td", {}, value);
  const head = columns.map(([title], k) => html("th", { class: isNumber(k) ? "number" : "" }, title));
  return html("table", {}, html("tr", {}, head), cells.map((row) => html("tr", {}, row.map(cell))));
}
