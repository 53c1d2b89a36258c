// Names only ever reach the page as text or as a property, never as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const PAGE = 120;
const FORMULA = new RegExp(`^${data.formula}`);
// `image` is a hash of the file's content, so a label follows a renamed file and its copies, and no other.
const rows = data.rows.map(([file, image, label, confidence, second, status]) => (
  { file, image, label: data.classes[label], confidence, second: data.classes[second], status }
));
const rowOf = new Map(rows.map((row) => [row.image, row]));
const thumbnail = (image) => data.inside[image] ? `data:image/jpeg;base64,${data.inside[image]}` : `${data.outside}/${image}.jpg`;

let corrections = stored(); // from an image to the user's `label`, and the `table` whose page saved it, if one has
let view, cursor = 0, anchor = 0, picked = new Set([0]); // places in the view
const undoable = [];

function stored() {
  let kept;
  try {
    kept = new Map(JSON.parse(localStorage.getItem(data.key)));
  } catch {
    return new Map();
  }
  for (const [image, { table }] of kept) { // a saved label may have been edited on its way into a later run
    const row = rowOf.get(image);
    if (table && table !== data.table && row?.status === "labelled") kept.set(image, { label: row.label, table });
  }
  return kept;
}

// `changes` are pairs of an image and its correction, or undefined for none. Returns those that undo them.
function change(changes) {
  const before = changes.map(([image]) => [image, corrections.get(image)]);
  for (const [image, correction] of changes) correction ? corrections.set(image, correction) : corrections.delete(image);
  try {
    localStorage.setItem(data.key, JSON.stringify([...corrections]));
  } catch {
    $("notice").textContent = "This browser cannot keep your labels. Save them before you leave the page.";
    window.onbeforeunload = (event) => event.preventDefault();
  }
  return before;
}

const labelOf = (row) => corrections.get(row.image)?.label || row.label;
const corrected = () => [...corrections.keys()].flatMap((image) => rowOf.get(image) ?? []);
const classNames = () => [...new Set([...data.classes, ...corrected().map(labelOf)])];

function relabel(choose, advance = true) {
  const chosen = [...picked].map((place) => view.rows[place]).filter((row) => row?.image);
  if (chosen.length) undoable.push(change(chosen.map((row) => [row.image, choose(row) && { label: choose(row) }])));
  select(advance ? [...picked].reduce((a, b) => Math.max(a, b)) + 1 : cursor);
}

// A label that a saved table or an example holds is only undone by a row with none.
function clear() {
  const chosen = [...picked].map((place) => view.rows[place]).filter((row) => row?.image);
  const lasts = (row) => row.status === "labelled" || corrections.get(row.image)?.table;
  if (chosen.length) undoable.push(change(chosen.map((row) => [row.image, lasts(row) ? { label: "" } : undefined])));
  draw();
}

function undo() {
  if (undoable.length) change(undoable.pop());
  draw();
}

function save() {
  const cell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const lines = corrected().map((row) => `${cell(data.folder + row.file)},${cell(corrections.get(row.image).label)},sha256:${row.image}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeffpath,label,tpn_hash\n", ...lines], { type: "text/csv" }));
  // A browser would keep an older file of the same name, and give this one another.
  const download = `corrections-${new Date().toLocaleString("sv").replace(/[-:]/g, "").replace(" ", "-")}.csv`;
  make("a", { href, download }).click();
  change(corrected().map((row) => [row.image, { ...corrections.get(row.image), table: data.table }]));
  $("notice").textContent = `${download} holds all your labels. Run tpn-predict again with it at the end of --labelled.`;
}

const withStatus = (status) => () => rows.filter((row) => row.status === status);
const byClass = new Map(data.classes.map((name) => [name, []]));
for (const row of rows) byClass.get(row.label)?.push(row);
const lists = [
  ["Label these next", "Labels for these would teach the most.", () => data.suggested.map((place) => rows[place])],
  ["Least certain", "Every image, the least certain first.", () => rows.filter((row) => row.status !== "unreadable")],
  ["Unlike every class", "These may belong to none of your classes.", withStatus("unlike")],
  ["Unreadable", "These files could not be read.", withStatus("unreadable")],
].map(([name, about, list]) => ({ name, about, rows: list() })).filter((each) => each.rows.length);
const yours = { name: "Your labels", about: "What you have confirmed or corrected.", rows: [] };
const views = [...lists, yours, ...data.classes.map((name, number) => (
  { name, number, about: "Your examples, then the images given this class, the least certain first.", rows: byClass.get(name) }
))];

function show(place, at = 0) {
  view = views[(place + views.length) % views.length];
  yours.rows = corrected();
  select(at);
}

function select(place, { shiftKey, ctrlKey, metaKey } = {}) {
  cursor = Math.max(0, Math.min(place, view.rows.length - 1));
  if (shiftKey) {
    picked = new Set(Array.from({ length: Math.abs(cursor - anchor) + 1 }, (_, step) => Math.min(cursor, anchor) + step));
  } else if (ctrlKey || metaKey) {
    picked.has(cursor) && picked.size > 1 ? picked.delete(cursor) : picked.add(cursor);
  } else {
    picked = new Set([anchor = cursor]);
  }
  draw();
  $("cards").children[cursor % PAGE]?.scrollIntoView({ block: "nearest" });
  history.replaceState(null, "", `#${views.indexOf(view)}-${cursor}`);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function card(row, place) {
  const done = corrections.get(row.image)?.label ?? row.status === "labelled";
  const percent = row.status === "unlike" ? "unlike" : `${Math.floor(100 * row.confidence)}%`;
  const button = (className, title, text, label) => make("button", { className, title, tabIndex: -1, onclick(event) {
    event.stopPropagation();
    picked = new Set([cursor = place]);
    relabel(() => label, false);
  } }, text);
  const other = labelOf(row) === row.second ? row.label : row.second;
  const parts = row.status === "unreadable" ? [] : [
    make("img", { src: thumbnail(row.image), alt: "" }),
    make("div", { className: "line" },
      make("span", { className: "label", title: labelOf(row) }, labelOf(row)),
      make("span", { className: "certainty" }, done ? "✓ yours" : percent)),
    make("div", { className: "line" },
      button("right", "This label is right", "✓", labelOf(row)),
      ...(other === undefined ? [] : [button("second", "Use this label", `or ${other}`, other)])),
  ];
  const className = `card ${row.status} ${done ? "done" : ""} ${picked.has(place) ? "selected" : ""}`;
  return make("div", { className, onclick: (event) => select(place, event) },
    ...parts, make("div", { className: "file", title: row.file }, row.file));
}

function draw() {
  const start = cursor - cursor % PAGE, shown = view.rows.slice(start, start + PAGE), names = classNames();
  const count = corrected().length;
  $("views").replaceChildren(...views.flatMap((each, place) => [
    ...(each.number === 0 ? [make("hr")] : []),
    make("button", { ariaCurrent: each === view ? "true" : null, onclick: () => show(place) },
      each.number < 9 ? make("kbd", {}, each.number + 1) : "",
      make("span", { title: each.name }, each.name),
      (each === yours ? count : each.rows.length).toLocaleString()),
  ]));
  $("heading").textContent = view.name;
  $("about").textContent = view.about;
  $("range").textContent = `${start + Math.sign(shown.length)}–${start + shown.length} of ${view.rows.length.toLocaleString()}`;
  $("previous").disabled = start === 0;
  $("next").disabled = start + PAGE >= view.rows.length;
  $("save").textContent = `Save your labels (${count})`;
  $("save").disabled = count === 0;
  $("undo").disabled = undoable.length === 0;
  $("selected").textContent = `${shown.length && picked.size} selected`;
  $("choose").replaceChildren(new Option("Choose a label", ""), ...names.map((name) => new Option(name, name)));
  $("names").replaceChildren(...names.map((name) => new Option("", name)));
  $("examples").replaceChildren(...(data.examples[view.number] ?? []).map(
    (image) => make("img", { src: thumbnail(image), alt: "example" })));
  $("cards").replaceChildren(...shown.map((row, offset) => card(row, start + offset)));
}

const turnPage = (pages) => select(cursor - cursor % PAGE + pages * PAGE);
const actions = {
  save,
  undo,
  confirm: () => relabel(labelOf),
  clear,
  previous: () => turnPage(-1),
  next: () => turnPage(1),
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => { $(id).blur(); action(); };
$("choose").onchange = ({ target }) => {
  const name = target.value;
  target.blur();
  if (name) relabel(() => name);
};
$("tools").onsubmit = (event) => {
  event.preventDefault();
  const typed = $("typed").value.trim().normalize(), names = classNames();
  const name = names.includes(typed) ? typed : names.find((each) => each.toLowerCase() === typed.toLowerCase()) ?? typed;
  $("typed").value = "";
  $("typed").blur();
  if (/^-1(\.0)?$/.test(name)) $("notice").textContent = "In a table, -1 means no label. Give the class another name.";
  else if (name) relabel(() => name);
};
document.onkeydown = (event) => {
  if (event.key === "Escape") return event.target.blur();
  const modified = event.ctrlKey || event.metaKey || event.altKey; // which many keyboards need for a bracket
  if (event.target.matches("input, select") || modified && (event.metaKey || !"[]".includes(event.key))) return;
  if (event.key === "Enter" && event.target.matches("button")) return;
  const columns = getComputedStyle($("cards")).gridTemplateColumns.split(" ").length;
  const move = (step) => () => select(cursor + step, event);
  const numbered = /^[1-9]$/.test(event.key) && data.classes[event.key - 1];
  const action = numbered ? () => relabel(() => numbered) : {
    arrowleft: move(-1), arrowright: move(1), arrowup: move(-columns), arrowdown: move(columns),
    pageup: actions.previous, pagedown: actions.next,
    enter: actions.confirm, delete: actions.clear, backspace: actions.clear,
    r: () => relabel((row) => row.second ?? labelOf(row)), l: () => $("typed").focus(), u: undo,
    s: () => corrected().length && save(),
    "[": () => show(views.indexOf(view) - 1), "]": () => show(views.indexOf(view) + 1),
  }[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
};
window.onstorage = () => { // another tab has the page open too
  corrections = stored();
  draw();
};
show(...location.hash.slice(1).split("-").map((part) => Number(part) || 0));
