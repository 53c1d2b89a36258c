"""Writing the table and the review page for 100,000 predictions, and using the page in Chromium."""

import io
import os
import shutil

import numpy as np
from PIL import Image
from selenium import webdriver

from benchmarks.timing import print_table, seconds
from tpn.predict.outputs import write_outputs
from tpn.predict.predictions import Prediction, Predictions
from tpn.predict.review import Pictures

IMAGES, CLASSES = 100_000, [f"class {number}" for number in range(50)]
ACTIONS = {"open the longest list": "show(1)", "turn a page": "turnPage(1)", "correct a label": "relabel(() => 'new')"}


def write(table):
    rng, folder = np.random.default_rng(0), table.with_name("photos")
    picture = Image.fromarray(rng.integers(256, size=(18, 24, 3), dtype=np.uint8)).resize((144, 108))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=70)
    draws = zip(rng.integers(len(CLASSES), size=(IMAGES, 2)), rng.random(IMAGES), strict=True)
    rows = [
        Prediction(str(folder / f"IMG_{place:06}.jpg"), CLASSES[best], float(sure), CLASSES[second], "ok")
        for place, ((best, second), sure) in enumerate(draws)
    ]
    contents = {row.path: f"{place:020x}" for place, row in enumerate(rows)}
    pictures = Pictures({name: [rows[0].path] for name in CLASSES}, contents, lambda _: jpeg.getvalue())
    return seconds(lambda: write_outputs(Predictions(folder, CLASSES, rows, list(contents)[:20]), pictures, table))


def run(options):
    settings = webdriver.ChromeOptions()
    as_root = ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    for argument in ["--headless", "--window-size=1300,900", *offline, *as_root]:
        settings.add_argument(argument)
    page = options.scratch / "predictions.html"
    rows = [["write the table, the page and the thumbnails", write(page.with_suffix(".csv"))]]
    with webdriver.Chrome(settings, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        rows.append(["load the page", seconds(lambda: browser.get(page.as_uri()))])
        for name, action in ACTIONS.items():
            script = f"const t = performance.now(); {action}; document.body.offsetHeight; return performance.now() - t"
            rows.append([name, browser.execute_script(script) / 1000])
    print_table(["100,000 predictions", "Seconds"], rows)
