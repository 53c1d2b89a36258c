// What the mouse and the keys do.
const MOST_ONE_BY_ONE = 10; // images in a selection. More are labelled in bulk, and so are still for the audit to check.
const undoable = [];

// `changes` are pairs of an image and its answer.
function change(changes, changedClasses, isUndo = false) {
  if (!changes.length && !changedClasses) return;
  if (!isUndo) undoable.push([changes.map(([image]) => [image, answers[image] ?? {}]), changedClasses && classes]);
  const time = new Date().toISOString();
  const stamped = changes.map(([image, { label = "", asked = "", status = "", replaced = "" }]) => [image, { label, asked, status, time, replaced }]);
  for (const [image, answer] of stamped) answers[image] = answer;
  classes = changedClasses ?? classes;
  store.change(stamped, changedClasses);
}

// How an answer for the image comes about. It stays in the audit, or an example, wherever it is corrected.
function circumstances(image, isBulk) {
  const { asked, label, replaced } = answerOf(image) ?? {};
  if (asked === "audit" || asked === "example") return { asked, replaced };
  if (view.asked === "audit" && asked === "left") return { asked: "audit", replaced: label }; // which is what it checks
  return { asked: view.asked ?? (isBulk ? "left" : "") };
}

// `choose` gives an image's answer, or nothing to leave it alone.
function give(choose, advance = true) {
  const labelOf = labeller(view.fit), chosen = [...picked].map((place) => view.rows[place]).filter((image) => image !== undefined);
  const changes = chosen.filter(choose).map((image) => [image, { ...choose(image), ...circumstances(image, chosen.length > MOST_ONE_BY_ONE) }]);
  if (!changes.length) return;
  const last = [...picked].reduce((a, b) => Math.max(a, b));
  // In a class, someone who corrects an image has looked at those before it, and left them.
  const corrects = view.isClass && changes.some(([image, { label, status }]) => status === "none" || label && label !== labelOf(image));
  const passed = corrects ? view.rows.slice(view.start, last).filter((image) => seen.has(image) && isOpen(image) && !chosen.includes(image)) : [];
  change([...passed.map((image) => [image, { label: labelOf(image), asked: "left" }]), ...changes]);
  advance ? select(last + 1) : draw();
}

const relabel = (choose, advance) => give((image) => choose(image) && { label: choose(image) }, advance);

function pick(places) {
  [picked, isChosen] = [new Set(places), true];
  draw();
}

async function confirmLabel() {
  const typed = $("typed").value;
  $("typed").value = "";
  $("typed").blur();
  if (!typed.trim()) return relabel(labeller(view.fit));
  const name = await checkedName(typed);
  if (name) relabel(() => name);
}

// The card that is nearest above or below, since headings leave gaps in the grid.
function rowAway(direction) {
  const cards = [...$("cards").querySelectorAll(".card")], own = cardAt(cursor);
  const beyond = cards.filter((card) => direction * (card.offsetTop - own.offsetTop) > 0);
  const distance = (card) => 100 * Math.abs(card.offsetTop - own.offsetTop) + Math.abs(card.offsetLeft - own.offsetLeft);
  if (!beyond.length) return direction > 0 ? view.start + cards.length : view.start - 1;
  return view.start + cards.indexOf(beyond.reduce((a, b) => distance(b) < distance(a) ? b : a));
}

const turnPage = (pages) => select(view.start + pages * PAGE, { keepAnchor: true });
const actions = {
  confirm: confirmLabel,
  none: () => give(() => ({ status: "none" })),
  skip: () => give(() => ({ status: "skipped" })),
  clear: () => give((image) => answerOf(image) && {}, false),
  all: () => pick(view.rows.keys()),
  previous: () => turnPage(-1),
  next: () => turnPage(1),
  more: () => isStep() && show(view.id),
  rename: renameClass,
  accept() {
    const labelOf = labeller(view.fit);
    change(theRest().map((image) => [image, { label: labelOf(image), ...circumstances(image, true) }]));
    draw();
  },
  undo() {
    if (undoable.length) change(...undoable.pop(), true);
    draw();
  },
  save() {
    if (data && !$("save").disabled) store.download();
    draw();
  },
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = once(action);
$("tools").onsubmit = (event) => {
  event.preventDefault();
  confirmLabel();
};
$("closer").onclick = () => $("closer").close();

function keyAction(event) {
  const key = event.key.toLowerCase(), views = allViews();
  // Many keyboards need Alt, which can come with Ctrl, for a bracket.
  if ((event.ctrlKey || event.metaKey || event.altKey) && (event.metaKey || !"[]".includes(key))) {
    return event.altKey || event.shiftKey ? undefined : { z: actions.undo, a: actions.all }[key];
  }
  const move = (place) => () => view.rows.length && select(place(), event);
  const turn = (step) => () => show(views.at((views.findIndex((each) => each.id === view.id) + step) % views.length).id);
  const moving = {
    arrowleft: move(() => cursor - 1), arrowright: move(() => cursor + 1),
    arrowup: move(() => rowAway(-1)), arrowdown: move(() => rowAway(1)),
    pageup: actions.previous, pagedown: actions.next, "[": turn(-1), "]": turn(1),
  }[key];
  const numbered = /^[1-9]$/.test(key) && classNames[key - 1];
  const answering = numbered ? () => relabel(() => numbered) : {
    enter: confirmLabel, delete: actions.clear, backspace: actions.clear, n: actions.none, k: actions.skip,
    a: actions.accept, m: actions.more, u: actions.undo, s: actions.save, r: () => relabel(otherLabel),
    " ": () => $("closer").open ? $("closer").close() : enlarge(),
    l() {
      $("closer").close();
      $("typed").focus();
    },
  }[key];
  // A key that is held, or pressed while the next list is on its way, would answer for images that nobody has seen.
  return moving ?? (answering && (event.repeat || document.body.classList.contains("busy") ? () => {} : answering));
}

document.onkeydown = (event) => {
  if (!view || $("question").open) return;
  if (event.key === "Escape") return event.target.blur();
  if (event.target.matches("input") || (event.target.matches("button") && ["Enter", " "].includes(event.key))) return;
  const action = keyAction(event);
  if (action) {
    event.preventDefault();
    action();
  }
};

store = data ? offlineStore() : liveStore();
store.ready.then(() => {
  $("waiting").remove();
  for (const part of document.querySelectorAll("nav, main")) part.hidden = false;
  openView(decodeURIComponent(location.hash.slice(1)));
  if (!classNames.length) $("typed").focus();
});
