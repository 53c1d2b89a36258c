// The page as a file: answers stay in the browser until they are downloaded as a table.
function offlineStore() {
  const given = new Map(data.answers.map(asAnswer)); // what the run that wrote this page was told
  const latest = [...given.values()].reduce((latest, { time }) => time > latest ? time : latest, "");
  const imageOf = new Map(data.hashes.map((hash, image) => [hash, image]));
  const formula = new RegExp(`^${rules.formula}`);
  // By the hash of the file's content, so an answer follows a renamed file and its copies. `table` marks a saved one.
  let kept = new Map(), isKept = true;

  function read(key, otherwise) {
    try {
      return JSON.parse(localStorage.getItem(key)) ?? otherwise;
    } catch {
      return otherwise;
    }
  }

  function write() {
    try {
      localStorage.setItem(data.key, JSON.stringify([...kept]));
      localStorage.setItem(`${data.key}-classes`, JSON.stringify(classes));
    } catch {
      isKept = false;
      $("trouble").textContent = "This browser cannot keep your labels. Save them before you leave the page.";
    }
  }

  // The newer answer stands. At the same time the run's does, since a saved table may have been edited. So it does if
  // it comes from a table with no times, and the browser's had been saved before that run.
  function isNewer(own, theirs) {
    if (!theirs || (own.time && theirs.asked === "example" && !theirs.time)) return true;
    return own.time && theirs.time ? own.time > theirs.time : !own.table || own.table === data.table;
  }

  function load() {
    [kept, classes, answers] = [new Map(read(data.key, [])), read(`${data.key}-classes`, classes), []];
    fit.renamings = classes.renamed.filter(([, , time]) => time <= latest).length;
    for (const [image, answer] of given) answers[image] = answer;
    for (const [hash, own] of kept) {
      const image = imageOf.get(hash);
      if (image !== undefined && isNewer(own, given.get(image))) answers[image] = own;
    }
  }

  const pathOf = (image) => (images.copies[image] ? images.folder : "") + images.files[image];
  const isUnsaved = (image) => answers[image] && answers[image] !== given.get(image) && !answers[image].table;
  const isExample = (answer) => answer.asked === "example" && !answer.time; // which the next run reads from its folder

  function download() {
    const cell = (text = "") => `"${(formula.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
    const rows = [...answers.keys()].filter((image) => answers[image] && !isExample(answers[image]));
    const lines = rows.map((image) => {
      const { label, status, asked, time, replaced } = answers[image];
      return [pathOf(image), label, status, asked, time, replaced, `sha256:${data.hashes[image]}`].map(cell).join();
    });
    // A browser would keep an older file of the same name, and give this one another.
    const name = `corrections-${new Date().toLocaleString("sv").replace(/[-:]/g, "").replace(" ", "-")}.csv`;
    const table = new Blob([`\ufeff${[rules.header.join(), ...lines].join("\n")}\n`], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(table), download: name }).click();
    for (const image of rows.filter(isUnsaved)) answers[image].table = data.table;
    write();
    notify(`Saved ${counted(rows.length, "answer")} in ${name}. Run tpn-predict again with it at the end of --labelled.`);
  }

  window.onstorage = () => { // Another tab has the page open too.
    load();
    draw();
  };
  window.onbeforeunload = (event) => {
    if (!isKept && store.unsaved()) event.preventDefault();
  };
  setImages(data.images);
  setFit(data.fit);
  return {
    download,
    // A file's page that asks for its storage too soon is at times given an empty one by Chromium, which keeps nothing.
    ready: new Promise((resolve) => window.onload = () => setTimeout(resolve, 200)).then(load),
    fitted: async () => {},
    isUnsaved,
    unsaved: () => [...answers.keys()].filter(isUnsaved).length,
    change(changes) {
      for (const [image, answer] of changes) kept.set(data.hashes[image], answer);
      write();
    },
    thumbnail: (image) => data.inside[image]
      ? `data:image/jpeg;base64,${data.inside[image]}`
      : `${data.outside}/${data.hashes[image]}.jpg`,
    original(image) {
      const parts = pathOf(image).toWellFormed().split(/[\\/]/);
      return `file:///${parts.filter(Boolean).map((part) => encodeURIComponent(part).replace("%3A", ":")).join("/")}`;
    },
    nearest: async (image) => data.nearest[image] ?? [],
  };
}
