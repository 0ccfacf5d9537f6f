const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = id => document.getElementById(id);
const [search, filter, found, shown] = ["search", "filter", "found", "shown"].map(byId);
const tiles = all("#gallery .tile");
const opened = () => document.querySelector("dialog[open]");

const sources = new Map(all("img[data-row][src]").map(image => [image.dataset.row, image.src]));
for (const image of all("img[data-row]:not([src])")) image.src = sources.get(image.dataset.row);

const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const texts = new Map(all("[data-find]").map(item => {
  const parts = all("[data-text]", item.hash ? byId(item.hash.slice(1)) : item);
  return [item, plain(parts.map(part => part.textContent).join(" "))];
}));

function refresh() {
  const terms = plain(search.value).split(/\s+/).filter(Boolean), counts = new Map();
  for (const [item, text] of texts) {
    const tagged = !filter.value || (item.dataset.tags?.split(" ").includes(filter.value) ?? true);
    item.hidden = !(tagged && terms.every(term => text.includes(term)));
    if (!item.hidden) counts.set(item.dataset.find, (counts.get(item.dataset.find) ?? 0) + 1);
  }
  for (const group of all("section, [data-group]")) {
    group.hidden = terms.length > 0 && !group.querySelector("[data-find]:not([hidden])");
  }
  document.body.classList.toggle("searching", terms.length > 0);
  const listed = [...counts].map(([noun, count]) => `${count} ${noun}${count > 1 ? "s" : ""}`);
  found.textContent = !terms.length ? "" : listed.length ? `Found ${listed.join(", ")}.` : "Nothing on this page matches.";
  shown.textContent = `${counts.get("sample") ?? 0} of ${tiles.length}`;
}

// The address names what is open, so a colleague can be sent straight to it.
function route() {
  const [id, tag] = location.hash.slice(1).split("/"), target = byId(id);
  if (opened() !== target) opened()?.close();
  if (target instanceof HTMLDialogElement) return target.open || target.showModal();
  if (!target) return;
  if (tag) filter.value = tag;
  if (tag || search.value) search.value = "", refresh();
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

let neighbours = tiles.map(tile => tile.hash);
function step(by) {
  const at = neighbours.indexOf(`#${opened().id}`) + by;
  if (neighbours[at]) history.replaceState(null, "", neighbours[at]), route();
}

for (const dialog of all("dialog")) {
  dialog.onclose = () => {
    if (location.hash === `#${dialog.id}` && !dialog.open) history.replaceState(null, "", location.href.split("#")[0]);
  };
}
document.onclick = event => {
  const control = event.target.closest("a[href^='#'], button");
  if (event.target instanceof HTMLDialogElement || control?.matches("[data-close]")) return opened().close();
  if (control?.dataset.step) return step(Number(control.dataset.step));
  if (!control?.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (control.matches(".tile")) neighbours = all("a.tile:not([hidden])", control.parentElement).map(tile => tile.hash);
  if (control.hash !== location.hash) history.pushState(null, "", control.hash);
  route();
};
document.onkeydown = event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (opened()) return void (by && step(by));
  if (event.key === "/" && event.target !== search) event.preventDefault(), search.focus(), search.select();
  if (event.key === "Escape" && search.value) search.value = "", refresh();
  if (by && event.target.matches("a.tile")) {
    const row = all("a.tile:not([hidden])", event.target.parentElement);
    row[row.indexOf(event.target) + by]?.focus();
  }
};
search.oninput = () => { filter.value = ""; refresh(); scrollTo(0, 0); };
filter.onchange = refresh;
window.onhashchange = route;
refresh();
route();
