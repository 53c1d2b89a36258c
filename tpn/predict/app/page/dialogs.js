// A closer look, questions about classes, and finishing.
function enlarge() {
  if (!view.rows.length || $("closer").open) return;
  $("closer").image = null;
  $("closer").showModal();
  drawCloser();
}

async function drawCloser() {
  const image = view.rows[cursor], labelOf = labeller(view.fit);
  $("caption").textContent = `${labelOf(image)} ${certainty(image)} · ${images.files[image]}`;
  if ($("closer").image === ($("closer").image = image)) return;
  $("original").onerror = () => Object.assign($("original"), { onerror: null, src: store.thumbnail(image) });
  $("original").src = store.original(image);
  $("nearest").replaceChildren();
  const nearest = (await store.nearest(image)).filter((each) => each !== image && answers[each]?.label).slice(0, 4);
  if ($("closer").image !== image || !nearest.length) return;
  $("nearest").replaceChildren(make("span", {}, "Nearest examples"), ...nearest.map((each) => (
    make("figure", {}, picture(each), make("figcaption", { title: labelOf(each) }, shortName(labelOf(each))))
  )));
}

// Gives the value of the choice, or the typed text if `text` is given, or undefined if the person goes back.
function ask(question, choices, text) {
  const dialog = $("question"), input = text === undefined ? "" : make("input", { value: text, maxLength: 200, required: true, ariaLabel: question });
  return new Promise((resolve) => {
    const buttons = choices.map(([name], place) => make("button", { value: place, className: place ? "" : "primary" }, name));
    dialog.firstChild.replaceChildren(make("p", {}, question), input, make("div", { className: "row" }, ...buttons, button("Cancel", () => dialog.close(""))));
    dialog.returnValue = "";
    dialog.onclose = () => {
      document.activeElement.blur();
      resolve(dialog.returnValue ? input.value ?? choices[dialog.returnValue][1] : undefined);
    };
    dialog.showModal();
    input.select?.();
  });
}

// From what was typed to a class's name, or to undefined if it cannot be one.
function asName(typed = "") {
  const name = typed.replace(/\s+/g, " ").trim().normalize();
  if (name && rules.missing.includes(name)) return notify(`In a table, ${name} means no label. Give the class another name.`);
  const isSame = (each) => name.length > 1 && each.toLowerCase() === name.toLowerCase();
  return (classNames.includes(name) ? name : classNames.find(isSame) ?? name) || undefined;
}

async function checkedName(typed) {
  const name = asName(typed), alike = name && !classNames.includes(name) ? classesLike(name).slice(0, 3) : [];
  if (!alike.length) return name;
  return ask(`There is no class called ${name}. Which did you mean?`, [...alike.map((each) => [each, each]), [`A new class, ${name}`, name]]);
}

async function addClass() {
  const name = asName(await ask("What is the new class called?", [["Add"]], ""));
  if (!name || classNames.includes(name)) return;
  change([], { ...classes, added: [...classes.added, name] });
  draw();
}

async function renameClass() {
  const old = view.name, typed = await ask(`Rename ${old}. The name of another class merges the two.`, [["Rename"]], old);
  const name = asName(typed) === old ? typed.trim().normalize() : asName(typed); // Only its case may change.
  if (!name || name === old) return;
  if (classNames.includes(name) && !await ask(`Merge ${old} into ${name}?`, [["Merge", true]])) return;
  const time = new Date().toISOString(); // not later than the answers that follow
  const swap = (each) => each === old ? name : each;
  const concerned = answered().filter((image) => [answers[image].label, answers[image].replaced].includes(old));
  change(concerned.map((image) => [image, { ...answers[image], label: swap(answers[image].label), replaced: swap(answers[image].replaced) }]), {
    added: [...new Set(classes.added.map(swap))],
    renamed: [...classes.renamed, [old, name, time]],
  });
  classNames = classNames.map(swap);
  show(`class:${name}`);
}

const PRODUCTS = [
  ["out", "Table", "Every image with its final label, as CSV."],
  ["sort", "Sorted copies", "A folder for each class, with the doubtful images apart."],
  ["sort", "Sorted links", "The same, as symbolic links, which take no room.", true],
  ["metadata", "Hugging Face", "A metadata.csv in the images' folder."],
  ["label_studio", "Label Studio", "Tasks with these labels as predictions."],
  ["save", "Classifier", "One file that labels new images, with tpn-predict --model."],
];

function finishing() {
  const count = doubtful(), said = [
    fit.estimate?.sentence ?? "There has been no audit, so the accuracy is not known.",
    count ? `${counted(count, "image")} still doubtful.` : "",
  ];
  if (data) {
    return [make("p", {}, said.join(" ")), make("p", {}, "Save your labels, and run tpn-predict again with that file at the end of --labelled. It writes the final table, and with --sort, --metadata, --label_studio or --save the other results.")];
  }
  return [make("p", {}, `${said.join(" ")} Your images are never changed or moved.`), ...PRODUCTS.map(([product, name, about, link = false]) => {
    const result = make("output"), start = button(name, async () => {
      [start.disabled, result.textContent, result.className] = [true, "Writing…", ""];
      try {
        await store.fitted();
        if (store.unsaved()) throw new Error("Some answers are not saved yet.");
        result.textContent = `Written: ${await store.finish(product, link)}`;
      } catch (error) {
        [result.textContent, result.className] = [error.message, "failed"];
      }
      start.disabled = false;
    });
    return make("div", { className: "product" }, start, make("div", {}, about, result));
  })];
}
