"""What the page is told, by a file or by the server. Images are known by their index among the distinct ones."""

import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from episodes.reading.labels import MISSING
from episodes.reading.tables import FORMULA
from tpn.encoders.embedding import Embedded
from tpn.predict.advice import advice
from tpn.predict.answers import HEADER, Answer
from tpn.predict.collection import Collection
from tpn.predict.labelled import Guesses
from tpn.predict.labelling import Labelling
from tpn.predict.predictions import DOUBTFUL

Json = dict[str, Any]


def render(title: str, data: Json | None = None) -> str:
    """Return the page, which without `data` asks the server that it came from."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")), autoescape=True)
    rules = {"formula": FORMULA.pattern, "missing": MISSING, "header": HEADER, "doubtful": 100 * DOUBTFUL}
    return templates.get_template("page.html").render(title=title, data=data, rules=rules)


def images_content(collection: Collection, embedded: Embedded) -> Json:
    """Return what never changes. `copies` counts each image's files in the collection, so it is 0 for an example."""
    folder, indices = os.path.join(collection.folder, ""), embedded.indices
    files = collection.distinct_files(indices)
    copies = np.bincount([indices[file] for file in collection.pool if file in indices], minlength=len(files))
    return {
        "folder": folder,
        "files": [file.removeprefix(folder) if count else file for file, count in zip(files, copies, strict=True)],
        "copies": copies.tolist(),
        "unreadable": [file.removeprefix(folder) for file in collection.pool if file not in indices],
    }


def fit_content(guesses: Guesses, labelling: Labelling | None) -> Json:
    """Return what a refit changes. A saved classifier has no `labelling`."""
    content: Json = {
        "classes": guesses.classes,
        "best": guesses.best.tolist(),
        "second": guesses.second.tolist(),
        "percent": ((1000 * guesses.confidence).astype(int) / 10).tolist(),
    }
    if not labelling:
        return content | {"suggested": [], "audit": [], "groups": [], "suspects": [], "advice": [], "estimate": None}
    estimate = labelling.estimate
    return content | {
        "suggested": labelling.suggested,
        "audit": labelling.to_audit,
        "groups": labelling.unlike_groups(),
        "suspects": list(labelling.suspects.items()),
        "advice": advice(labelling),
        "estimate": estimate and vars(estimate) | {"sentence": str(estimate)},
    }


def answers_content(answers: dict[int, Answer]) -> list[tuple[int, *tuple[str, ...]]]:
    return [(index, *answer) for index, answer in answers.items() if answer.status != "guess"]
