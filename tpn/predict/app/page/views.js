// The lists of images, in the order of the job. An open view keeps its images and their guesses while refits come,
// so that nothing changes between a person's look and their key.
const PAGE = 120, BATCH = 40;
const MOST_TO_GO_THROUGH = 60; // doubtful images. With more, suggestions are the quicker way.
const FEW_CORRECTED = 0.25; // of a step's images, from which more of them are hardly worth the work
let view, cursor = 0, anchor = 0;
let picked = new Set(), isChosen = false; // places in the view, and whether the person chose them
const seen = new Set(); // the view's images that have been on the screen

const byConfidence = (list) => list.sort((a, b) => fit.percent[a] - fit.percent[b]);
const hasGuesses = () => pool.some((image) => isOpen(image) && fit.best[image] >= 0);
const doubtful = () => hasGuesses() ? pool.filter(isDoubtful).length : 0;
const awaitsAudit = (image) => answerOf(image)?.asked !== "audit";
const suspects = () => fit.suspects.filter(([image]) => answerOf(image)?.label === renamed(fit.classes[fit.best[image]], fit));

const firstGuess = (image) => renamed(view.fit.classes[view.fit.best[image]], view.fit);
const wasMostlyRight = () => view.rows.filter((image) => answers[image]?.label !== firstGuess(image)).length <= FEW_CORRECTED * view.rows.length;

// `list` gives a view's images. A step also says whether it `isDone`, and so which button leads on.
const steps = [
  {
    id: "suggested", name: "Label these next", asked: "suggested",
    about: () => classNames.length < 2
      ? "Type a label for the selected image and press Enter. After that, a class's number key gives it."
      : "Labels for these would teach the most. Correct any that are wrong, and accept the rest.",
    list: () => fit.suggested.filter(isOpen),
    isDone: () => hasGuesses() && !fit.advice.length && (doubtful() <= MOST_TO_GO_THROUGH || wasMostlyRight()),
  },
  {
    id: "doubtful", name: "Least certain",
    about: () => "Most of the remaining mistakes are here. Correct them, and accept the rest.",
    list: () => hasGuesses() ? [...new Set([...byConfidence(pool.filter(isDoubtful)), ...byConfidence(pool.filter(isOpen))])].slice(0, BATCH) : [],
    count: doubtful,
    isDone: () => !doubtful() || wasMostlyRight(),
  },
  {
    id: "audit", name: "Audit", asked: "audit",
    about: () => "A random sample, which measures the accuracy. Answer every one with care. These do not teach.",
    list: () => fit.audit.filter(awaitsAudit),
    count: () => "",
    isDone: () => data || fit.estimate,
  },
  { id: "finish", name: "Finish", about: () => "", list: () => [], count: () => "" },
];
const lists = [
  {
    id: "suspects", name: "Likely wrong", list: () => suspects().map(([image]) => image),
    about: () => "Labels that you gave, but that your other answers speak against.",
  },
  {
    id: "unlike", name: "Unlike every class", list: () => fit.groups.flat().filter(isOpen),
    about: () => "These may be of a class that you do not have yet. Those that resemble each other are together.",
  },
  { id: "yours", name: "Your labels", about: () => "All that you have answered.", list: () => answered().filter((image) => answers[image].asked !== "example") },
  { id: "unreadable", name: "Unreadable", about: () => "These files could not be read.", list: () => [], count: () => images.unreadable.length },
];

function classView(name) {
  return {
    id: `class:${name}`, name, isClass: true,
    about: () => "The least certain come first. A correction also accepts the images that you have passed on this page.",
    list() {
      const labelOf = labeller(fit), own = [...images.copies.keys()].filter((image) => labelOf(image) === name);
      return [...byConfidence(own.filter(isOpen)), ...own.filter(answerOf)];
    },
  };
}

const isStep = () => Boolean(view.isDone); // one that has images

const allViews = () => [
  ...steps,
  ...lists.filter((each) => each.id !== "unreadable" || images.unreadable.length),
  ...classNames.map(classView),
];

function openView(id) {
  updateClassNames();
  const chosen = allViews().find((each) => each.id === id) ?? steps[fit.suggested.some(isOpen) ? 0 : 1];
  view = { ...chosen, rows: chosen.list(), fit, likelier: new Map(fit.suspects), start: null, renamings: classes.renamed.length, intro: chosen.about() };
  seen.clear();
  $("notice").textContent = "";
  select(0);
}

// Waits for the refit, so that the new list knows the latest answers.
let opening = 0;
async function show(id) {
  const mine = ++opening;
  document.body.classList.add("busy");
  await store.fitted();
  if (mine !== opening) return;
  document.body.classList.remove("busy");
  openView(id);
}

function select(place, { shiftKey, ctrlKey, metaKey, type, keepAnchor } = {}) {
  cursor = Math.max(0, Math.min(place, view.rows.length - 1));
  if (shiftKey) {
    picked = new Set(Array.from({ length: Math.abs(cursor - anchor) + 1 }, (_, step) => Math.min(cursor, anchor) + step));
  } else if ((ctrlKey || metaKey) && isChosen) {
    picked.has(cursor) && picked.size > 1 ? picked.delete(cursor) : picked.add(cursor);
    anchor = cursor;
  } else {
    picked = new Set([cursor]);
    if (!keepAnchor) anchor = cursor;
  }
  isChosen = Boolean(type); // The page's own selection is not part of what Ctrl-clicks gather.
  draw();
  if (type !== "click" && (cursor % PAGE || type)) cardAt(cursor)?.scrollIntoView({ block: "nearest" });
  const hash = `#${encodeURIComponent(view.id.toWellFormed())}`;
  // For a reload. Browsers allow only so many of these calls a second.
  if (location.hash !== hash || `${history.state}` !== `${classNames}`) history.replaceState(classNames, "", hash);
}
