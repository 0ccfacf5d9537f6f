// The sheet that shows one sample or one concept.
const sheet = byId("sheet"), content = byId("content");
const cloned = id => byId(id)?.content.cloneNode(true);
const chip = concept => byId("chips").content.children[column.get(concept)].cloneNode(true);
const tag = (tone, text) => [" ", make(`span.tag.${tone}`, {}, text)];
const entry = (term, ...description) => [make("dt", {}, term), make("dd", {}, description)];

function outlined({ name: sample, face: { objects } }) {
  const view = face({ name: sample, face: { ...objects, spots: {} } });
  for (const [name, [left, top, right, bottom]] of objects.outlines) {
    const box = view.appendChild(make("span.outline", {}, make("span", {}, name)));
    box.style.inset = [top, 1 - right, 1 - bottom, left].map(share => `${100 * share}%`).join(" ");
  }
  return view;
}

function views(sample) {
  const { uri, text, cells, spots, objects } = sample.face;
  if (cells) return make("dl.cells", {}, cells.map(([name, value]) => entry(name, value)));
  if (!uri && !text) return kind !== "other" && make("p.note", {}, `Its ${kind} is not on this page.`);
  const figure = (view, caption) => make("figure", {}, view, make("figcaption", {}, caption));
  const marked = Object.keys(spots).slice(0, 3).map(name => figure(face(sample, name), `Where it finds ${name}`));
  return make(`div.views.${kind}s`, {}, figure(face(sample), uri && "As the network sees it"), objects && figure(outlined(sample), "The objects behind the reason"), marked);
}

function detections(sample) {
  const row = name => make("span.detected", {}, chip(name), make("span.soft", {}, ` ${percent(sample, name)}% `), markButton(sample, name));
  const ranked = [...index.concepts].sort((a, b) => percent(sample, b) - percent(sample, a));
  const held = ranked.filter(name => holds(sample, name)), rest = ranked.slice(held.length);
  const others = rest.length > 0 && make("details", {}, make("summary", {}, `${rest.length} that ${rest.length > 1 ? "do" : "does"} not hold`), rest.map(row));
  return [held.length ? held.map(row) : "None holds.", others];
}

function sampleSheet(sample) {
  const rule = document.querySelector(`#rule-${sample.rule} .rule`)?.cloneNode(true);
  const said = rule?.querySelector("b").textContent, story = cloned(`story-${sample.row}`);
  const verdict = sample.right ? tag("good", "right") : sample.wrong ? tag("bad", "wrong") : tag("soft", "not scored");
  const changed = sample.repaired !== undefined && (sample.wrong || sample.right && !sample.repaired);
  const scope = sample.agrees ? make("span.soft", {}, "The network agrees.") : make("span.bad", {}, `The network says ${sample.predicted}, so the rules do not explain this prediction.`);
  const explain = shell(["explain", runFolder(), ...sample.name.startsWith("-") ? ["--"] : [], sample.name]);
  return [
    make("p", {}, "Labelled ", make("b", {}, sample.label), ", predicted ", make("b", {}, sample.predicted), verdict,
      changed && tag(sample.repaired ? "good" : "bad", `${sample.repaired ? "right" : "wrong"} after the repair`), sample.heldOut && tag("soft", "held out")),
    views(sample),
    make("dl.story", {},
      entry("Concepts", detections(sample)),
      entry(said ? `Why the rules say ${said}` : "Decided by", make("a", { href: `#rule-${sample.rule}` }, `Rule ${sample.rule}`), rule && [": ", rule], ". ", scope),
      story,
      entry("In the terminal", commandLine(explain))),
  ];
}

// Returns whether the address names something that a sheet can show.
function showSheet(target, neighbours = []) {
  const [, what, name] = target.match(/^(sample|concept)\/(.*)$/s) ?? [];
  if (!what) return sheet.open && sheet.close(), false;
  const sample = what === "sample" && byKey.get(name), about = what === "concept" && cloned(`about-${column.get(name)}`);
  byId("title").textContent = sample ? `Sample ${sample.name}` : name;
  content.replaceChildren(make("div", {}, sample ? sampleSheet(sample) : about || `This ${what} is not in this audit, or not on this page.`));
  drawCells(content);
  for (const input of all("[data-rename]", content)) input.value = changeOf(["rename", name]) ?? name;
  const at = neighbours.indexOf(target);
  byId("position").textContent = at < 0 ? "" : `${at + 1} of ${neighbours.length.toLocaleString("en")}`;
  for (const button of all("[data-step]")) {
    const by = Number(button.dataset.step);
    button.hidden = at < 0;
    button.setAttribute("aria-label", `${by < 0 ? "Previous" : "Next"} ${what}`);
    button.setAttribute("aria-disabled", !neighbours[at + by]);
  }
  showChanges();
  if (!sheet.open) sheet.showModal();
  else if (!sheet.contains(document.activeElement)) sheet.querySelector("[data-close]").focus();
  sheet.scrollTop = 0;
  return true;
}
