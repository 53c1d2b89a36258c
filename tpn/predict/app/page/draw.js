// From the model to the screen.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The second click of a double-click would act on whatever the first has brought under the pointer.
const once = (action) => (event) => {
  event.stopPropagation();
  if (event.detail) event.currentTarget.blur(); // so that Enter goes to the images again
  if (event.detail < 2) action(event);
};
const button = (text, action, more) => make("button", { type: "button", onclick: once(action), ...more }, ...[text].flat());
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const cardAt = (place) => $("cards").querySelectorAll(".card")[place - view.start];
const picture = (image) => make("img", { src: store.thumbnail(image), alt: "", draggable: false });

let noticeTimer;
function notify(text) {
  $("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => $("notice").textContent = "", 12000);
}

function drawProgress(done, total) {
  if (!total) return;
  Object.assign($("progress"), { max: total, value: done });
  $("stage").textContent = `Looking at the images: ${done.toLocaleString()} of ${total.toLocaleString()}`;
}

function draw() {
  // The guesses on the screen may be of a merged class that is two again.
  if (view.renamings > (view.renamings = classes.renamed.length)) show(view.id);
  updateClassNames();
  if (view.start !== cursor - cursor % PAGE) buildPage();
  drawNavigation();
  drawHeader();
  drawCards();
  drawFooter();
  if ($("closer").open) drawCloser();
}

// Elements are made again only if what they stand for has changed, or a click could fall between two drawings.
function rebuild(element, key, children) {
  if (element.builtFor !== (element.builtFor = JSON.stringify(key))) element.replaceChildren(...children());
}

function drawNavigation() {
  const views = allViews(), labelOf = labeller(fit), counts = new Map();
  for (const image of pool) {
    const label = labelOf(image);
    counts.set(label, (counts.get(label) ?? 0) + images.copies[image]);
  }
  rebuild($("views"), views.map((each) => each.id), () => [
    ...views.flatMap((each, place) => [
      ...(each === lists[0] || each.name === classNames[0] && each.isClass ? [make("hr")] : []),
      button([place < steps.length ? make("i", {}, place + 1) : "", make("span", {}, each.name), make("small")], () => show(each.id)),
    ]),
    button("+ Add a class", addClass, { id: "add" }),
  ]);
  $("views").querySelectorAll("button:not(#add)").forEach((element, place) => {
    const each = views[place], count = each.isClass ? counts.get(each.name) ?? 0 : each.count?.() ?? each.list().length;
    element.ariaCurrent = each.id === view.id ? "true" : null;
    element.lastChild.textContent = count.toLocaleString();
  });
}

function drawHeader() {
  const unsaved = store.unsaved(), { estimate } = fit, percent = (share, round) => round(100 * share);
  $("heading").textContent = view.name;
  $("accuracy").textContent = estimate
    ? `${percent(estimate.accuracy, Math.round)}% right (${percent(estimate.low, Math.floor)}–${percent(estimate.high, Math.ceil)})`
    : "No audit yet";
  $("accuracy").title = estimate?.sentence ?? "The audit estimates how many labels are right.";
  $("saved").textContent = unsaved ? `${unsaved.toLocaleString()} not saved` : data ? "" : "All saved";
  $("saved").className = unsaved ? "unsaved" : "";
  $("saved").title = store.file?.() ?? "";
  Object.assign($("save"), { hidden: !data, textContent: "Save your labels", disabled: !answers.some((each) => each && (each.time || each.asked !== "example")) });
  $("tools").hidden = $("chips").hidden = !view.rows.length;
  $("undo").disabled = !undoable.length;
  $("selected").textContent = picked.size > 1 ? `${picked.size.toLocaleString()} selected` : "";
  rebuild($("names"), classNames, () => classNames.map((name) => new Option("", name)));
  rebuild($("chips"), classNames, () => classNames.map((name, place) => (
    button([place < 9 ? make("kbd", {}, place + 1) : "", shortName(name)], () => relabel(() => name), { title: name })
  )));
}

const onScreen = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) seen.add(entry.target.image);
}, { threshold: 0.8 });

function buildPage() {
  view.start = cursor - cursor % PAGE;
  const groupOf = new Map(view.id === "unlike" ? view.fit.groups.flatMap((group) => group.map((image) => [image, group])) : []);
  const shown = view.rows.slice(view.start, view.start + PAGE);
  onScreen.disconnect();
  $("about").textContent = view.intro;
  $("advice").replaceChildren(...(steps.some((step) => step.id === view.id) && hasGuesses() ? view.fit.advice : []).map((text) => make("p", {}, text)));
  $("examples").replaceChildren(...answered().filter((image) => view.isClass && answers[image].label === view.name && answers[image].asked !== "left").slice(0, 8).map(picture));
  $("cards").replaceChildren(...shown.flatMap((image, offset) => {
    const group = groupOf.get(image), isFirst = group && group !== groupOf.get(shown[offset - 1]);
    return [...(isFirst ? [groupHeading(group)] : []), buildCard(image, view.start + offset)];
  }));
  if (view.id === "unreadable") $("cards").append(...images.unreadable.slice(0, 1000).map((file) => make("p", { className: "wide" }, file)));
  else if (!shown.length && view.id !== "finish") $("cards").append(make("p", { className: "wide" }, "There is nothing here for now."));
  $("products").replaceChildren(...(view.id === "finish" ? finishing() : []));
  $("scroller").scrollTop = 0;
}

function groupHeading(group) {
  const members = new Set(group);
  return make("h3", { className: "wide" }, `${counted(group.length, "image")} `, button("Select them", () => {
    pick([...view.rows.keys()].filter((place) => members.has(view.rows[place])));
  }));
}

function buildCard(image, place) {
  const act = (action) => () => {
    select(place, { type: "click" });
    action();
  };
  const other = otherLabel(image), small = { tabIndex: -1 };
  const card = make("div", { className: "card", image, onclick: (event) => select(place, event) },
    Object.assign(picture(image), { ondblclick: enlarge }),
    button("⤢", act(enlarge), { className: "enlarge", title: "Enlarge (Space)", ...small }),
    make("div", { className: "line" }, make("span", { className: "label" }), make("span", { className: "certainty" })),
    make("div", { className: "line" },
      button("✓", act(() => relabel(labeller(view.fit), false)), { className: "right", title: "This label is right", ...small }),
      other ? button("", act(() => relabel(otherLabel, false)), { className: "second", ...small }) : ""),
    make("div", { className: "file", title: images.files[image] }, images.files[image].split(/[\\/]/).at(-1)));
  onScreen.observe(card);
  return card;
}

// The runner-up or, once that has been taken, the first guess.
function otherLabel(image) {
  const name = renamed(view.likelier.get(image) ?? view.fit.classes[view.fit.second[image]], view.fit);
  return name && name === answers[image]?.label ? firstGuess(image) : name;
}

function certainty(image) {
  const answer = answerOf(image);
  if (answer && !(view.id === "audit" && awaitsAudit(image))) return answer.status === "skipped" ? "skipped" : answer.asked === "left" ? "✓ left" : "✓";
  if (view.fit.unlike.has(image)) return "unlike";
  return view.fit.best[image] < 0 || answer ? "" : `${Math.floor(view.fit.percent[image])}%`;
}

function drawCards() {
  const labelOf = labeller(view.fit), short = new Map(classNames.map((name) => [name, shortName(name)]));
  $("cards").querySelectorAll(".card").forEach((card, offset) => {
    const { image } = card, label = labelOf(image), other = otherLabel(image), second = card.querySelector(".second");
    const states = { done: !wantsAnswer(image), selected: picked.has(view.start + offset), unsaved: store.isUnsaved(image), unlike: view.fit.unlike.has(image) };
    for (const [name, holds] of Object.entries(states)) card.classList.toggle(name, Boolean(holds));
    const text = answers[image]?.status === "none" ? "none of them" : short.get(label) ?? (label || "?");
    Object.assign(card.querySelector(".label"), { textContent: text, title: label });
    card.querySelector(".certainty").textContent = certainty(image);
    card.querySelector(".right").disabled = !label;
    if (second) Object.assign(second, { textContent: `or ${short.get(other) ?? other}`, title: other });
  });
}

// Whether the open view still wants an answer for the image.
const wantsAnswer = (image) => view.id === "audit" ? awaitsAudit(image) : isOpen(image);

function theRest() {
  const labelOf = labeller(view.fit);
  return view.isClass || isStep() ? view.rows.filter((image) => wantsAnswer(image) && labelOf(image)) : [];
}

function drawFooter() {
  const { start, rows } = view, rest = theRest().length, step = steps.findIndex((each) => each.id === view.id);
  for (const id of ["previous", "range", "next"]) $(id).hidden = rows.length <= PAGE;
  $("range").textContent = `${start + 1}–${Math.min(start + PAGE, rows.length)} of ${rows.length.toLocaleString()}`;
  $("previous").disabled = start === 0;
  $("next").disabled = start + PAGE >= rows.length;
  $("rename").hidden = !view.isClass;
  $("accept").hidden = !(view.isClass || isStep()) || !rows.length;
  Object.assign($("accept"), { textContent: `Accept the rest (${rest.toLocaleString()})`, disabled: !rest, className: rest ? "primary" : "" });
  $("more").hidden = $("onward").hidden = !isStep();
  if (!isStep()) return;
  const hasMore = view.list().length > 0, isDone = !hasMore || view.isDone();
  Object.assign($("more"), { disabled: !hasMore && Boolean(data), className: !rest && !isDone ? "primary" : "" });
  Object.assign($("onward"), { textContent: `Next: ${steps[step + 1].name}`, className: !rest && isDone ? "primary" : "" });
  $("onward").onclick = once(() => show(steps[step + 1].id));
}
