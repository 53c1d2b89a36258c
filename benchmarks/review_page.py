"""A session on 10,000 and 100,000 images whose features are ready: a new answer, and the page in Chromium."""

import io
import os
import shutil
import threading
import time
from functools import partial
from unittest import mock

import numpy as np
from PIL import Image
from selenium import webdriver

from benchmarks.synthetic import vectors
from benchmarks.timing import print_table, seconds
from tpn.cli.process import keep_freed_memory
from tpn.encoders.cache import Cache
from tpn.encoders.embedding import Embedded
from tpn.predict.answers import Answer
from tpn.predict.app.answer_file import open_answers
from tpn.predict.app.job import Job
from tpn.predict.app.server import serving
from tpn.predict.classifier import Classifier
from tpn.predict.collection import Collection
from tpn.predict.label import write_outputs
from tpn.predict.session import Session

SIZES, CLASSES, SHOTS = (10_000, 100_000), 20, 3
# From the key to the frame that shows it.
PRESS = """
const [key, done] = arguments, start = performance.now();
document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
"""


def new_session(folder, count, classifier):
    x, truth, _ = vectors(count, CLASSES, SHOTS)
    files = [str(folder / f"IMG_{index:06}.jpg") for index in range(count)]
    labels, known = {file: f"class {label}" for file, label in zip(files, truth, strict=True)}, CLASSES * SHOTS
    embedded = Embedded([f"{index:020x}" for index in range(count)], x, {file: i for i, file in enumerate(files)}, {})
    collection = Collection([{file: Answer(labels[file], "example") for file in files[:known]}], files[known:], folder)
    with mock.patch("tpn.predict.session.embed_files", return_value=embedded):
        start = time.perf_counter()
        return Session.of(collection, classifier.source, classifier.device), labels, time.perf_counter() - start


def until_shown(browser, address):
    browser.get(address)
    while not browser.execute_script("return document.querySelectorAll('.card').length"):
        time.sleep(0.01)


def measure(folder, count, browser):
    classifier, stop = Classifier("conv4", device="cpu"), threading.Event()
    session, labels, built = new_session(folder / "photos", count, classifier)

    def answer(paths):
        session.answer({path: labels[path] for path in paths})
        return session.suggested

    def one(choose):
        return float(np.median([seconds(partial(answer, choose()[:1])) for _ in range(9)]))

    def mistakes():
        return [row.path for row in session.predictions.rows if row.label != labels[row.path]] or list(labels)[-1:]

    figures = {
        "build the graph and fit, once": built,
        "take a suggested answer, and suggest anew": one(lambda: session.suggested),
    }
    figures["the same for a correction"] = one(mistakes)
    answer(list(labels)[-count // 10 :])
    figures["the same once a tenth is answered"] = one(mistakes)
    figures["write the table, the page and the thumbnails"] = seconds(
        partial(write_outputs, session.labelled, folder / f"{count}.csv")
    )
    figures["open that page"] = seconds(partial(until_shown, browser, (folder / f"{count}.html").as_uri()))
    with (
        open_answers(folder / f"{count}-answers.csv") as file,
        serving(job := Job(file, classifier), "photos") as address,
    ):
        figures["open the live page"] = seconds(lambda: (job.begin(session), until_shown(browser, address)))
        (fitting := threading.Thread(target=job.keep_fitting, args=[stop])).start()
        presses = [time.sleep(0.3) or browser.execute_async_script(PRESS, str(1 + number % 9)) for number in range(19)]
        figures |= {"show a key press, while it refits": float(np.median(presses)), "the slowest of 19": max(presses)}
        stop.set()
        fitting.join()
    return figures


def run(options):
    keep_freed_memory()
    settings = webdriver.ChromeOptions()
    as_root = ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    for argument in ["--headless", "--window-size=1300,900", *offline, *as_root]:
        settings.add_argument(argument)
    noise = np.random.default_rng(0).integers(256, size=(18, 24, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((144, 108)).save(jpeg := io.BytesIO(), "JPEG", quality=70)
    with (
        mock.patch.object(Cache, "thumbnail", lambda *_: jpeg.getvalue()),
        webdriver.Chrome(settings, webdriver.ChromeService(shutil.which("chromedriver"))) as browser,
    ):
        columns = [measure(options.scratch, count, browser) for count in SIZES]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table(["Seconds to", *(f"{count:,} images" for count in SIZES)], rows)
