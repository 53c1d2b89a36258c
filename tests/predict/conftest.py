import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.helpers import pattern_images, save_image
from tpn.predict.app.answer_file import open_answers
from tpn.predict.app.job import Job
from tpn.predict.app.server import serving
from tpn.predict.classifier import Classifier
from tpn.predict.collection import gather
from tpn.predict.session import Session

NAMES = ["=1+1", "<b>x", '\'-é, "q"', "01"]


@pytest.fixture
def truth():
    """Makes `known/CLASS/` with two examples each, and a lopsided `pool/`. Gives each pool file's class."""
    images, labels = pattern_images(4, each=14, seed=7)
    truth = {}
    for place, (image, label) in enumerate(zip(images, labels, strict=True)):
        if place % 14 < 2:
            save_image(Path("known", NAMES[label], f"{place}.png"), image)
        elif place % 14 < 14 - 3 * label:
            name = ["=cmd;@x", "<img src=x onerror=alert(1)>", "plain", "deep/é #?%"][place % 4]
            truth[save_image(Path("pool", f"{name}{place}.png").resolve(), image)] = NAMES[label]
    return truth


@pytest.fixture
def live(run, truth):
    """Starts `tpn-label pool` in a process of its own. Gives that, and the page's address."""
    started = []

    def start(*more):
        flags = ["pool", "--encoder", str(run), "--browser", "false", "--json", *more]
        code = "from tpn.cli.label import main; main()"
        started.append(subprocess.Popen([sys.executable, "-c", code, *flags], stdout=subprocess.PIPE))
        return started[-1], json.loads(started[-1].stdout.readline())["address"]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def served(run, truth):
    """Serves `pool` from this process, with the examples in `known`. Gives the job, and the page's address."""
    with open_answers(Path("answers.csv").resolve()) as file:
        job, stop = Job(file, classifier := Classifier(run)), threading.Event()
        job.begin(Session.of(gather("known", "pool"), classifier.source, classifier.device))
        (fitting := threading.Thread(target=job.keep_fitting, args=[stop])).start()
        with serving(job, "pool") as address:
            yield job, address
        stop.set()
        fitting.join()
