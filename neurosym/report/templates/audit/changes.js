// Commands, and the reader's changes. They are kept in the browser until the run is updated.
function runFolder() {
  const path = location.protocol === "file:" && decodeURIComponent(location.pathname).match(/^(.+)\/report\.html$/)?.[1];
  return path ? path.replace(/^\/(?=[A-Za-z]:)/, "") : run.name;
}

// Double quotes mean the same in POSIX shells and on Windows, where they will do.
const quoted = word => /^[\w./:=+-]+$/.test(word) ? word : /["$`\\!\n]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
const shell = words => ["neurosym", ...words].map(quoted).join(" ");
const located = words => words.map(word => word.replace("{run}", runFolder));
const commandLine = text => make("span.command", {}, make("code", {}, text), copyButton());
const copyButton = () => { const button = make("button", {}, "Copy"); button.dataset.copy = ""; return button; };

for (const code of all("[data-words]")) code.textContent = shell(located(JSON.parse(code.dataset.words)));
for (const code of all("[data-python]")) code.textContent = code.dataset.python.replace("{run}", () => JSON.stringify(runFolder()));
for (const asking of all(".asking")) {
  const code = asking.querySelector("code");
  asking.oninput = ({ target }) => {
    code.textContent = shell([...located(JSON.parse(code.dataset.ask)), target.value.trim()]);
    code.parentElement.hidden = !target.value.trim();
  };
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  try { await navigator.clipboard.writeText(code.textContent); } catch { document.execCommand("copy"); }
  button.textContent = "Copied";
  setTimeout(() => button.textContent = "Copy", 1500);
}

// Each change is the option that makes it, under a key that names what it is about.
const STORE = `neurosym ${location.pathname} ${run.state}`;
const changes = new Map((() => { try { return JSON.parse(localStorage.getItem(STORE)); } catch { return []; } })());

function change(key, value) {
  const id = JSON.stringify(key);
  value === undefined ? changes.delete(id) : changes.set(id, value);
  showChanges();
}
const changeOf = key => changes.get(JSON.stringify(key));

function gathered() {
  const renamed = [], overruled = new Map(), found = { corrections: [], drop: [] };
  for (const [id, value] of changes) {
    const [what, name, sample] = JSON.parse(id), concept = what === "answer" ? byId(name).dataset.about : name;
    if (what === "drop") found.drop.push(name);
    else if (changeOf(["drop", concept])) continue;
    else if (what === "answer") found.corrections.push(value);
    else if (what === "rename") renamed.push([name, value]);
    else overruled.set(name, [...overruled.get(name) ?? [], [sample, value]]);
  }
  const overrule = [...overruled].map(([name, marks]) => [name, Object.fromEntries(marks)]);
  return { ...found, rename: Object.fromEntries(renamed), overrule: Object.fromEntries(overrule) };
}

function updateCommand({ corrections, rename, drop, overrule }) {
  const marks = Object.entries(overrule).map(([concept, some]) => [concept, Object.entries(some)]);
  if (run.in_memory) {
    const text = JSON.stringify, table = marks.map(([concept, some]) => `${text(concept)}: {${some.map(([name, is]) => `${text(name)}: ${is ? "True" : "False"}`).join(", ")}}`);
    const given = Object.entries({ corrections: text(corrections), rename: text(rename), drop: text(drop), overrule: `{${table.join(", ")}}` });
    return `ns.update_run(${[text(runFolder()), "model", "data", ...given.filter(([, value]) => value.length > 2).map(pair => pair.join("="))].join(", ")})`;
  }
  return shell([
    "update", runFolder(),
    ...corrections.flatMap(sentence => ["--correct", sentence]),
    ...Object.entries(rename).flatMap(pair => ["--rename", pair.join("=")]),
    ...drop.flatMap(name => ["--drop", name]),
    ...marks.flatMap(([concept, some]) => some.flatMap(([name, is]) => [is ? "--present" : "--absent", `${concept}=${name}`])),
  ]);
}

function markButton(sample, concept) {
  if (!run.can_update) return "";
  const held = holds(sample, concept), button = make("button.mark", { title: `Tell the detector that it is wrong about ${concept}` }, held ? "Not there" : "It is there");
  Object.assign(button.dataset, { mark: concept, sample: sample.name, value: !held });
  return button;
}

// What pressing a button asks for: a key and a value.
function wish({ dataset, parentElement }) {
  if ("answer" in dataset) return [["answer", parentElement.closest("article").id], dataset.answer];
  if ("drop" in dataset) return [["drop", dataset.drop], true];
  return [["overrule", dataset.mark, dataset.sample], dataset.value === "true"];
}
const WISHES = "[data-answer], [data-drop], [data-mark]";

function showChanges() {
  for (const button of all(WISHES)) {
    const [key, value] = wish(button);
    button.setAttribute("aria-pressed", changeOf(key) === value);
  }
  byId("changes").hidden = !changes.size;
  byId("pending").textContent = `${counted(changes.size, "change")}.`;
  byId("update").textContent = updateCommand(gathered());
  try { localStorage.setItem(STORE, JSON.stringify([...changes])); } catch { /* Kept until the page closes. */ }
}

byId("clear").onclick = () => { changes.clear(); showChanges(); };
byId("save").hidden = run.in_memory;
byId("save").onclick = () => {
  const href = URL.createObjectURL(new Blob([JSON.stringify(gathered(), null, 2)], { type: "application/json" }));
  make("a", { href, download: "changes.json" }).click();
  byId("update").textContent = shell(["update", runFolder(), "--changes", "changes.json"]);
};
document.addEventListener("input", ({ target }) => {
  const old = target.dataset.rename, name = target.value.trim();
  if (old !== undefined) change(["rename", old], name && name !== old ? name : undefined);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (!target.matches(WISHES)) return;
  const [key, value] = wish(target);
  change(key, changeOf(key) === value ? undefined : value);
});
