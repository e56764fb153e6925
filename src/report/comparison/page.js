"use strict";
const PAGE = 50;
const MOST_BARS = 600;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// A lone configuration has nothing to be held against.
const contrasts = data.contrasts.length ? data.contrasts : [{ column: 0, references: [] }];
const view = { contrast: contrasts[0], rows: [], sort: 1, descending: false, page: 0 };

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

const number = (value) => (value == null ? "–" : value.toLocaleString("en"));
const times = (ratio) => (ratio == null ? "–" : `${ratio.toFixed(3)}×`);
const ratioOf = (above, below) => Math.max(above, 1) / Math.max(below, 1);
const tone = (gain) => (gain > 1 ? "helped" : gain != null && gain < 1 ? "hurt" : "");
const cell = (className, ...children) => element("td", { className }, ...children);
const labelOf = (column) => column.label + (column.maker === "baseline" ? " (baseline)" : "");
const verdictOf = (code) => Object.keys(code?.verdict ?? {})[0];

function fill(id, heads, rows) {
  byId(id).replaceChildren(element("thead", {}, element("tr", {}, ...heads)), element("tbody", {}, ...rows));
}

function heads(words, figures) {
  return [...words.map((text) => element("th", { className: "words" }, text)), ...figures.map((text) => element("th", {}, text))];
}

function showContrasts() {
  byId("contrasts-section").hidden = !data.contrasts.length;
  const rows = data.contrasts.map((contrast) => {
    const column = data.columns[contrast.column];
    const [gain, total, vgprs] = contrast.compared ? [contrast.gain, ratioOf(contrast.totals[1], contrast.totals[0]), contrast.vgprs] : [];
    return element(
      "tr",
      { className: contrast === view.contrast ? "chosen" : "", onclick: () => choose(contrast) },
      cell("words", element("button", {}, column.label)),
      cell("words", contrast.against),
      cell("words", column.model),
      cell("", number(contrast.compared)),
      cell(`least ${tone(gain)}`, times(gain)),
      cell(tone(total), number(contrast.totals[0]), element("small", {}, number(contrast.totals[1]))),
      cell(contrast.helped ? "helped" : "", number(contrast.helped)),
      cell(contrast.hurt ? "hurt" : "", number(contrast.hurt)),
      cell(contrast.missing ? "hurt" : "", number(contrast.missing)),
      cell("", times(vgprs)),
    );
  });
  const figures = ["functions", "gain", "total", "helped", "hurt", "missing", "VGPRs"];
  fill("contrasts", heads(["configuration", "against", "model"], figures), rows);
}

function showMatrix() {
  const least = data.models.map((model) => Math.min(...data.columns.map((column) => column.totals[model] ?? Infinity)));
  const rows = data.columns.map((column, at) => {
    const codes = data.functions.map((row) => row.cells[at].code).filter(Boolean);
    const [agree, differ] = ["agree", "differ"].map((word) =>
      codes.some(verdictOf) ? codes.filter((code) => verdictOf(code) === word).length : null,
    );
    const totals = data.models.map((model, m) => cell(column.totals[model] === least[m] ? "least" : "", number(column.totals[model])));
    const counts = [cell("", number(codes.length)), cell("", number(agree)), cell(differ ? "hurt" : "", number(differ))];
    return element("tr", {}, cell("words", labelOf(column)), ...totals, ...counts, cell("", number(Math.round(column.micros / 1000))));
  });
  fill("matrix", heads(["configuration"], [...data.models, "compiled", "agree", "differ", "compile ms"]), rows);
}

function choose(contrast) {
  const column = data.columns[contrast.column];
  view.contrast = contrast;
  byId("title").textContent = contrast.against ? `${column.label} against ${contrast.against}` : column.label;
  byId("model").value = column.model;
  showContrasts();
  reprice();
}

/** Pairs each function's code with the cheapest of the other side. */
function reprice() {
  const model = byId("model").value;
  view.rows = data.functions.map((row) => {
    const own = row.cells[view.contrast.column].code;
    const others = view.contrast.references.filter((at) => row.cells[at].code?.prices[model] != null);
    const reference = others.sort((a, b) => row.cells[a].code.prices[model] - row.cells[b].code.prices[model])[0];
    const other = row.cells[reference]?.code;
    const [gain, saved] = own && other ? [ratioOf(other.prices[model], own.prices[model]), other.prices[model] - own.prices[model]] : [];
    const kind = !own ? "missing" : saved > 0 ? "helped" : saved < 0 ? "hurt" : "unchanged";
    return { row, own, other, reference, gain, kind };
  });
  showPlot(model);
  turnTo(0);
}

function showPlot(model) {
  const sorted = view.rows.filter((it) => it.gain != null).sort((a, b) => a.gain - b.gain);
  if (!sorted.length) return byId("plot").replaceChildren();
  // One unit is one pixel, so that the labels keep their size.
  const [width, height, left, margin] = [Math.max(byId("plot").clientWidth, 200), 190, 48, 14];
  const reach = Math.max(-Math.log2(sorted[0].gain), Math.log2(sorted.at(-1).gain), 0.1);
  const y = (gain) => height / 2 - (Math.log2(gain) / reach) * (height / 2 - margin);
  const plot = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The gain of each function, from worst to best" });
  for (const gain of [-1, -0.5, 0, 0.5, 1].map((part) => 2 ** (part * reach))) {
    plot.append(shape("line", { x1: left, x2: width, y1: y(gain), y2: y(gain) }));
    plot.append(shape("text", { x: left - 6, y: y(gain) + 4, "text-anchor": "end" }, `${gain.toFixed(2)}×`));
  }
  // Where a bar stands for several functions, it shows the one that changed most.
  const count = Math.min(sorted.length, MOST_BARS);
  const step = (width - left) / count;
  for (let bar = 0; bar < count; bar++) {
    const [first, end] = [bar, bar + 1].map((at) => Math.floor((at * sorted.length) / count));
    const it = sorted[first].gain * sorted[end - 1].gain < 1 ? sorted[first] : sorted[end - 1];
    const box = { x: left + bar * step, y: Math.min(y(it.gain), y(1)), width: step > 4 ? step - 1 : step, height: Math.abs(y(it.gain) - y(1)) };
    const rect = shape("rect", { ...box, class: tone(it.gain) }, shape("title", {}, `${it.row.name}: ${times(it.gain)}`));
    rect.onclick = () => showCode(it);
    plot.append(rect);
  }
  const caption = element("p", { className: "note" }, `Gain in ${model}, from the worst function to the best, on a logarithmic scale.`);
  byId("plot").replaceChildren(caption, plot);
}

function figure(title, read) {
  const show = (it) => cell("", number(it.own && read(it.own)), ...(it.other && read(it.other) != null ? [element("small", {}, number(read(it.other)))] : []));
  return { title, key: (it) => it.own && read(it.own), show };
}

function tableColumns() {
  const verdict = (it) => (it.own ? (verdictOf(it.own) ?? "–") : "no code");
  const model = byId("model").value;
  return [
    {
      title: "function",
      className: "words",
      key: (it) => it.row.name,
      show: (it) => cell("words", element("button", { title: `${it.row.module}: ${it.row.name}`, onclick: () => showCode(it) }, it.row.name)),
    },
    // A function with no code is the worst loss of all.
    { title: "gain", key: (it) => (it.own ? it.gain : 0), show: (it) => cell(tone(it.gain), times(it.gain)) },
    ...(["cycles", "size"].includes(model) ? [] : [figure(model, (code) => code.prices[model])]),
    figure("cycles", (code) => code.prices.cycles),
    figure("critical path", (code) => code.critical_path),
    figure("bytes", (code) => code.prices.size),
    figure("VGPRs", (code) => code.vgprs),
    figure("SGPRs", (code) => code.sgprs),
    figure("occupancy", (code) => code.occupancy),
    figure("compile µs", (code) => code.micros),
    {
      title: "verify",
      key: verdict,
      show: (it) => cell(["differ", "no code"].includes(verdict(it)) ? "hurt" : "", verdict(it), element("small", {}, verdictOf(it.other) ?? "")),
    },
  ];
}

function turnTo(page) {
  const [text, kind, columns] = [byId("filter").value.toLowerCase(), byId("kind").value, tableColumns()];
  const isOfKind = (it) => kind === "all" || it.kind === kind || (kind === "not verified" && verdictOf(it.own) !== "agree");
  view.sort = Math.min(view.sort, columns.length - 1);
  const keyed = view.rows.filter((it) => isOfKind(it) && it.row.name.toLowerCase().includes(text)).map((it) => [columns[view.sort].key(it), it]);
  keyed.sort(([a], [b]) => (a == null) - (b == null) || ((a > b) - (a < b)) * (view.descending ? -1 : 1));
  const sortBy = (at) => {
    Object.assign(view, { descending: view.sort === at && !view.descending, sort: at });
    turnTo(0);
    byId("functions").querySelectorAll("th button")[at].focus();
  };
  const head = ({ title, className = "" }, at) => {
    const ariaSort = at !== view.sort ? null : view.descending ? "descending" : "ascending";
    return element("th", { className, ariaSort }, element("button", { onclick: () => sortBy(at) }, title));
  };
  const shown = keyed.slice(page * PAGE, (page + 1) * PAGE);
  fill("functions", columns.map(head), shown.map(([, it]) => element("tr", {}, ...columns.map((column) => column.show(it)))));
  view.page = page;
  byId("shown").textContent = shown.length ? `${page * PAGE + 1}–${page * PAGE + shown.length} of ${number(keyed.length)}` : "none";
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * PAGE >= keyed.length;
}

function showCode({ row, reference }) {
  const order = new Set([view.contrast.column, reference ?? view.contrast.column, ...view.contrast.references, ...data.columns.keys()]);
  const side = (at) => {
    const [{ code, error }, title] = [row.cells[at], element("h3", {}, labelOf(data.columns[at]))];
    if (!code) return element("div", {}, title, element("p", { className: "hurt" }, error));
    const prices = data.models.map((model) => `${model} ${number(code.prices[model])}`).join(", ");
    const verdict = Object.values(code.verdict ?? {}).map((text) => element("p", { className: verdictOf(code) === "differ" ? "hurt" : "note" }, text));
    const rules = code.rules.length ? [element("h3", {}, "Rules behind it"), element("ul", {}, ...code.rules.map((rule) => element("li", {}, rule)))] : [];
    return element("div", {}, title, element("p", { className: "note" }, prices), ...verdict, element("pre", {}, code.assembly), ...rules);
  };
  byId("detail-name").textContent = `@${row.name}`;
  byId("sides").replaceChildren(...[...order].map(side));
  byId("detail").showModal();
}

const modules = [...new Set(data.functions.map((row) => row.module))];
byId("inputs").textContent = `${number(data.functions.length)} functions of ${modules.length > 3 ? `${modules.length} files` : modules.join(", ")}.`;
if (data.gone.length) {
  const named = data.gone.slice(0, 10).map(([, name]) => `@${name}`).join(", ");
  byId("inputs").append(` Only the baseline has ${named}${data.gone.length > 10 ? ` and ${number(data.gone.length - 10)} more` : ""}.`);
}
addEventListener("resize", () => showPlot(byId("model").value));
byId("model").append(...data.models.map((model) => element("option", { value: model }, model)));
byId("model").onchange = reprice;
byId("filter").oninput = byId("kind").onchange = () => turnTo(0);
byId("previous").onclick = () => turnTo(view.page - 1);
byId("next").onclick = () => turnTo(view.page + 1);
byId("close").onclick = () => byId("detail").close();
showMatrix();
choose(contrasts[0]);
