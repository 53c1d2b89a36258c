// The page from a server: each change is sent at once, and counts as saved when the server has it on the disk.
function liveStore() {
  const GONE = "The server has gone. Start tpn-label again, and open the address that it prints.";
  const queue = []; // the changes that are not yet on the disk, the oldest first
  const waiting = []; // for a fit of all the answers
  let version = -1, fitted = -1, file, wake, started;
  const ready = new Promise((resolve) => started = resolve);

  async function call(path, body) {
    const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {});
    if (response?.ok) return response.json();
    const isGone = !response || response.status === 403;
    throw Object.assign(new Error(isGone ? GONE : await response.text()), { status: isGone ? 0 : response.status });
  }

  async function send() {
    const { changes, classes } = queue[0];
    const rows = changes.map(([image, { label, asked, status, time, replaced }]) => [image, label, asked, status, time, replaced]);
    try {
      await call("answers", { answers: rows, classes });
    } catch (error) {
      if (error.status !== 400) throw error;
      notify(error.message);
      version = -1; // It will never be taken, so fetch what stands without it.
    }
    queue.shift();
  }

  async function receive() {
    const state = await call(`state/${version + 1}/${fitted + 1}`);
    if (state.progress) return drawProgress(...state.progress);
    if (!images) setImages(await call("images"));
    ({ version, fitted, file } = state);
    if (state.fit) setFit(state.fit);
    if (state.answers) {
      if (state.isWhole) answers = [];
      classes = queue.findLast((each) => each.classes)?.classes ?? state.classes;
      const changes = [...state.answers.map(asAnswer), ...queue.flatMap((each) => each.changes)];
      for (const [image, answer] of changes) answers[image] = answer;
    }
    started();
    return state.fit || state.answers;
  }

  // One request at a time, so that no reply overtakes another.
  (async () => {
    for (;;) {
      let trouble = "", isNew = queue.length;
      try {
        while (queue.length) await send();
        isNew = await receive() || isNew;
      } catch (error) {
        trouble = error.status ? `Your answers cannot be saved: ${error.message}. It keeps trying.` : GONE;
      }
      const unsaved = trouble && queue.length ? ` ${counted(store.unsaved(), "answer")} not saved.` : "";
      $("trouble").textContent = trouble + unsaved;
      if (isNew && view) draw();
      const isSettled = !queue.length && fitted === version;
      if (isSettled || trouble) for (const resolve of waiting.splice(0)) resolve();
      if (queue.length && !trouble) continue;
      await new Promise((resolve) => setTimeout(wake = resolve, trouble ? 1000 : isSettled && images ? 500 : 60));
    }
  })();

  window.onbeforeunload = (event) => {
    if (queue.length) event.preventDefault();
  };
  const pending = () => new Set(queue.flatMap((each) => each.changes.map(([image]) => image)));
  return {
    ready,
    file: () => file,
    fitted: () => new Promise((resolve) => {
      waiting.push(resolve);
      wake?.();
    }),
    isUnsaved: (image) => queue.some((each) => each.images.has(image)),
    unsaved: () => pending().size || queue.length,
    change(changes, changedClasses) {
      queue.push({ changes, classes: changedClasses, images: new Set(changes.map(([image]) => image)) });
      wake?.();
    },
    finish: (product, link) => call("finish", { product, link }),
    thumbnail: (image) => `thumbnail/${image}`,
    original: (image) => `original/${image}`,
    nearest: (image) => call(`nearest/${image}`).catch(() => []),
  };
}
