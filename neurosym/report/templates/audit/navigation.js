// The address holds what is open, the search and the filters, so it can be sent to a colleague.
// The history entry holds the place, the focus and the neighbours, so Back and reloading keep them.
const search = byId("search"), gallery = byId("gallery"), PAGE = 60;
const findable = new Map(all("[data-find]").map(item => [item, plain(all("[data-text]", item).map(part => part.textContent).join(" "))]));
let found = [], drawnFor = null;

function parse(hash) {
  const [target, query] = hash.slice(1).split(/\?(.*)/s);
  try { return { target: decodeURIComponent(target), query: new URLSearchParams(query) }; } catch { return parse(""); }
}
const address = (target, query) => `#${encodeURIComponent(target).replaceAll("%2F", "/")}${query.size ? `?${query}` : ""}`;
const state = () => history.state ?? {};
const remember = (more, hash = location.hash) => history.replaceState({ ...state(), ...more }, "", hash || undefined);
const controls = () => all("main section :is(a, button, select, summary, input, [tabindex]), .top :is(a, input)");

function rememberPlace() {
  if (sheet.open) return;
  const open = all("section details[open]").map(details => details.id);
  remember({ top: scrollY, focus: controls().indexOf(document.activeElement), open });
}

function showMatches(query, most = PAGE) {
  if (drawnFor === `${query} ${most}`) return;
  drawnFor = `${query} ${most}`;
  const terms = plain(query.get("q") ?? "").split(/\s+/).filter(Boolean), counts = new Map();
  if (search.value !== (query.get("q") ?? "")) search.value = query.get("q") ?? "";
  for (const select of all("#filters select")) select.value = query.get(select.name) ?? "";
  for (const [item, text] of findable) {
    item.hidden = !terms.every(term => text.includes(term));
    if (!item.hidden) counts.set(item.dataset.find, (counts.get(item.dataset.find) ?? 0) + 1);
  }
  found = matching(query, terms);
  if (found.length) counts.set("sample", found.length);
  gallery.replaceChildren(...found.slice(0, most).map(sample => tile(sample, kind === "text" ? query.get("concept") : undefined)));
  byId("shown").textContent = `${found.length.toLocaleString("en")} of ${counted(samples.length, "sample")}`;
  byId("more").hidden = found.length <= most;
  for (const group of all("section, [data-group]")) {
    group.hidden = terms.length > 0 && !group.querySelector("[data-find]:not([hidden]), #gallery .tile");
    if (terms.length && group.matches("details")) group.open = true;
  }
  document.body.classList.toggle("searching", terms.length > 0);
  const listed = [...counts].map(([noun, count]) => counted(count, noun));
  byId("found").textContent = !terms.length ? "" : listed.length ? `Found ${listed.join(", ")}.` : "Nothing matches.";
}

function route() {
  const { target, query } = parse(location.hash), { top, focus, open, most, neighbours } = state();
  showMatches(query, most);
  for (const details of open ? all("section details") : []) details.open = open.includes(details.id);
  const opened = showSheet(target, neighbours);
  if (top !== undefined) {
    if (!opened) controls()[focus]?.focus({ preventScroll: true });
    return scrollTo(0, top);
  }
  const place = byId(target);
  place?.closest("details")?.setAttribute("open", "");
  place?.scrollIntoView();
  place?.focus({ preventScroll: true });
}

function follow(link) {
  const { target, query } = parse(link.hash);
  if (!sheet.open) link.focus({ preventScroll: true });
  rememberPlace();
  if (!/^(sample|concept)\//.test(target)) return history.pushState({}, "", link.hash), route();
  const row = link.closest(".strip, .bank"), links = row ? all("a[href]:not([hidden])", row).map(one => parse(one.hash).target) : [];
  const neighbours = link.closest("#gallery") ? found.map(sample => `sample/${sample.key}`) : links;
  const depth = sheet.open ? state().depth && state().depth + 1 : 1;
  history.pushState({ ...state(), neighbours, depth }, "", address(target, parse(location.hash).query));
  route();
}

function step(by) {
  const { target, query } = parse(location.hash), { neighbours = [] } = state();
  const next = neighbours.includes(target) && neighbours[neighbours.indexOf(target) + by];
  if (next) remember({}, address(next, query)), showSheet(next, neighbours);
}

function closeSheet() {
  if (state().depth) return history.go(-state().depth);
  remember({}, address("", parse(location.hash).query));
  route();
}

function refine(name, value) {
  const { target, query } = parse(location.hash), refined = name === "q" ? new URLSearchParams() : query;
  value ? refined.set(name, value) : refined.delete(name);
  remember({ most: PAGE }, address(name === "q" ? "" : target, refined));
  showMatches(refined);
  if (name === "q") scrollTo(0, 0);
  rememberPlace();
}

document.addEventListener("click", event => {
  const control = event.target.closest("a[href^='#'], button");
  if (event.target === sheet || control?.matches("[data-close]")) return closeSheet();
  if (control?.dataset.step) return step(Number(control.dataset.step));
  if (!control?.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(control);
});
document.addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input, select"), by = !typing && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (sheet.open) return event.key === "Escape" ? (event.preventDefault(), closeSheet()) : by && step(by);
  if (event.key === "/" && !typing) event.preventDefault(), search.focus(), search.select();
  if (event.key === "Escape" && search.value) refine("q", "");
  if (by && event.target.matches("a.tile")) {
    const row = all("a.tile", event.target.closest(".strip, #gallery"));
    row[row.indexOf(event.target) + by]?.focus();
  }
});
sheet.oncancel = event => { event.preventDefault(); closeSheet(); };
search.oninput = () => refine("q", search.value);
byId("filters").onchange = ({ target }) => refine(target.name, target.value);
byId("more").onclick = () => {
  remember({ most: (state().most ?? PAGE) + 4 * PAGE });
  showMatches(parse(location.hash).query, state().most);
};
let resting;
for (const name of ["scroll", "focusin"]) addEventListener(name, () => { clearTimeout(resting); resting = setTimeout(rememberPlace, 150); });
addEventListener("popstate", () => { clearTimeout(resting); route(); });
history.scrollRestoration = "manual";
drawCells(document);
showChanges();
route();
