// What is known of each image. An image is its index, and an answer is {label, asked, status, time}.
// Names only ever reach the page as text or as a property, never as markup.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent); // null if a server has it
let store; // where answers are kept: offlineStore or liveStore
let images, fit, pool;
let answers = [];
let classes = { added: [], renamed: [] }; // `renamed` has each renaming in turn: [from, to, time]
let classNames = history.state ?? []; // in the order in which they came, so that the number keys keep their meaning

const asAnswer = ([image, label, asked, status, time, replaced]) => [image, { label, asked, status, time, replaced }];
const answerOf = (image) => (answers[image]?.label || answers[image]?.status) ? answers[image] : undefined;
const isOpen = (image) => !answerOf(image);
const answered = () => [...answers.keys()].filter(answerOf);

function setImages(given) {
  images = given;
  pool = [...images.copies.keys()].filter((image) => images.copies[image]);
}

function setFit(given) {
  fit = Object.assign(given, { unlike: new Set(given.groups.flat()) });
}

// A name of the fit `from`, after the renamings that came later than it.
function renamed(name, from) {
  return classes.renamed.slice(from.renamings).reduce((name, [old, now]) => name === old ? now : name, name);
}

const namesOf = (from) => from.classes.map((name) => renamed(name, from));

// Gives each image's label, by the person or else by `from`, which is a fit.
function labeller(from) {
  const names = namesOf(from);
  return (image) => answers[image]?.status === "none" ? "" : answers[image]?.label || (names[from.best[image]] ?? "");
}

function isDoubtful(image) {
  return isOpen(image) && (fit.percent[image] < rules.doubtful || fit.unlike.has(image));
}

function updateClassNames() {
  const present = new Set([...namesOf(fit), ...classes.added]);
  answers.forEach((answer) => answer?.label && present.add(answer.label));
  classNames = [...new Set([...classNames, ...present])].filter((name) => present.has(name));
}

// A card has little room, so a long name keeps the part in which it differs from the others.
function shortName(name) {
  const shared = (other) => other === name ? 0 : [...name].findIndex((sign, place) => sign !== [...other][place]);
  const start = name.length > 14 ? Math.max(0, ...classNames.map(shared)) : 0;
  return start > 9 ? `${[...name].slice(0, 4).join("")}…${[...name].slice(start - 3).join("")}` : name;
}

// The classes that `typed` may be a slip for: it begins one, or is one letter or one swap away from it.
function classesLike(typed) {
  const a = typed.toLowerCase();
  return classNames.filter((name) => {
    const b = name.toLowerCase();
    let head = 0, tail = 0;
    while (head < a.length && a[head] === b[head]) head++;
    while (tail < Math.min(a.length, b.length) - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
    const [one, other] = [a, b].map((each) => each.slice(head, each.length - tail));
    const isSlip = Math.max(one.length, other.length) < 2 || (one.length === 2 && one === [...other].reverse().join(""));
    return !/^\d*$/.test(one + other) && (b.startsWith(a) || (isSlip && b.length > 3));
  });
}
