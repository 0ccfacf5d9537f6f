// The samples: their facts, their tiles, and the gallery. Users' text is only ever set as text.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = id => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function make(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split("."), element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter(Boolean));
  return Object.assign(element, properties);
}

const { run, kind, index, faces, rules } = JSON.parse(byId("data").textContent);
const percents = Uint8Array.from(atob(index.confidence), byte => byte.charCodeAt(0));
const column = new Map(index.concepts.map((name, at) => [name, at]));
const samples = index.rows.map((row, at) => ({
  row,
  at,
  name: index.names[at],
  key: (index.keys ?? index.names)[at],
  label: index.classes[index.label[at]],
  predicted: index.classes[index.predicted[at]],
  cause: index.causes[index.cause[at]],
  rule: index.rule[at] + 1,
  face: faces[row] ?? { spots: {} },
  ...Object.fromEntries(Object.entries(index.flags).map(([flag, bits]) => [flag, bits[at] === "1"])),
}));
const byRow = new Map(samples.map(sample => [sample.row, sample]));
const byKey = new Map(samples.map(sample => [sample.key, sample]));
const percent = (sample, concept) => percents[sample.at * column.size + column.get(concept)];
const holds = (sample, concept) => percent(sample, concept) >= 50;

function face(sample, concept) {
  const { uri, size, drawn, text, cells, spots } = sample.face;
  const spot = Object.hasOwn(spots, concept) && spots[concept];
  if (uri) {
    const image = make(drawn ? "img.drawn" : "img", { src: uri, alt: sample.name, width: size[0], height: size[1] });
    return make("span.picture", {}, image, spot && make("img.veil", { src: spot.veil, alt: `Heat map of ${concept}` }));
  }
  if (spot) return make("span.words", {}, spot.marks.map(([piece, level]) => level ? make(`mark.m${level}`, {}, piece) : piece));
  if (cells) return make("span.words", {}, cells.map(([name, value]) => [make("span.soft", {}, `${name} `), `${value}  `]));
  return make(text ? "span.words" : "span.nameplate", {}, text ?? sample.name);
}

function tile(sample, concept, caption) {
  const arrow = !sample.right && make(sample.wrong ? "span.bad" : "span", {}, ` → ${sample.predicted}`);
  const href = `#sample/${encodeURIComponent(sample.key)}`;
  return make("a.tile", { href }, face(sample, concept), make("small", {}, caption, sample.label, arrow));
}

function drawCells(root) {
  for (const cell of all(".cell:empty", root)) {
    const sample = byRow.get(Number(cell.dataset.row)), concept = cell.closest("[data-concept]")?.dataset.concept;
    const spot = "spot" in cell.dataset ? concept : undefined;
    if (!("marks" in cell.dataset)) cell.append(tile(sample, spot));
    else cell.append(tile(sample, spot, make("b.score", {}, `${percent(sample, concept)}% `)), markButton(sample, concept));
  }
}

const ONLY = { errors: s => s.wrong, right: s => s.right, counterexamples: s => !s.agrees, "not scored": s => !s.right && !s.wrong };
const FILTERS = {
  only: { options: Object.keys(ONLY), passes: (sample, value) => ONLY[value]?.(sample) },
  label: { options: [...new Set(samples.map(s => s.label))].sort() },
  predicted: { options: [...new Set(samples.map(s => s.predicted))].sort() },
  concept: { options: index.concepts, passes: holds },
  without: { options: index.concepts, passes: (sample, value) => percent(sample, value) < 50 },
  rule: { options: Array.from({ length: rules }, (_, at) => String(at + 1)) },
  cause: { options: index.causes.filter(Boolean) },
};
for (const select of all("#filters select")) select.append(...FILTERS[select.name].options.map(value => new Option(value, value)));

function searchable(sample) {
  const { text = "", cells = [] } = sample.face, held = index.concepts.filter(name => holds(sample, name));
  return sample.words ??= plain([sample.name, sample.label, sample.predicted, sample.cause, text, ...cells.flat(), ...held].join(" "));
}

function matching(query, terms) {
  const set = Object.entries(FILTERS).filter(([name]) => query.get(name));
  const passes = sample => set.every(([name, filter]) => filter.passes ? filter.passes(sample, query.get(name)) : String(sample[name]) === query.get(name));
  return samples.filter(sample => passes(sample) && terms.every(term => searchable(sample).includes(term)));
}
