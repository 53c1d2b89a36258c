"""A live session: the server's threads save answers, and the main one refits as they come."""

import threading
from dataclasses import replace
from pathlib import Path

from episodes.errors import InputError
from episodes.reading.labels import check_case
from tpn.encoders.source import EncoderSource
from tpn.predict.answers import WAYS_OF_ASKING, WITHOUT_LABEL, Answer, merged
from tpn.predict.app.answer_file import AnswerFile
from tpn.predict.app.content import Json, answers_content, fit_content, images_content
from tpn.predict.classifier import Classifier
from tpn.predict.config import Finishing
from tpn.predict.finish import check_finishing, finish
from tpn.predict.session import Session

LONGEST_NAME = 200
PRODUCTS = {
    "out": "{}-labels.csv",
    "sort": "{}-sorted",
    "label_studio": "{}-label-studio.json",
    "save": "{}.safetensors",
}


class Job:
    def __init__(self, file: AnswerFile, classifier: Classifier) -> None:
        self.file, self.classifier, self.progress = file, classifier, (0, 0)
        self.session: Session
        self.images: Json | None = None
        """Set once the session is ready."""
        self._saving, self._fitting, self._wanted = threading.Lock(), threading.Lock(), threading.Event()
        self._version, self._fit = 0, (-1, Json())  # Each save has a version, and a fit has that of its answers.

    @property
    def source(self) -> EncoderSource:
        return self.classifier.source

    def begin(self, session: Session) -> None:
        """`session` has the answers' file as its last source, if that exists."""
        if self.file.path.exists():
            session.sources.pop()
        self.session, self._contents = session, session.embedded.contents
        self._names = set(session.collection.classes)
        self.refit()
        self.images = images_content(session.collection, session.embedded)

    def keep_fitting(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if self._wanted.wait(0.2):
                self._wanted.clear()
                self.refit()

    def refit(self) -> None:
        with self._fitting:
            if (version := self._version) == self._fit[0]:
                return
            note, session = self.file.note, self.session
            classes = sorted({note.renamed.get(name, name) for name in self._names} | set(note.added))
            if version or classes != session.classes:
                session.classes = classes
                session.refit()
            self._fit = version, fit_content(session.labelled.guesses, session.labelling)

    def state(self, version: int, fitted: int) -> Json:
        """Return what is new to a page that has the answers of `version` and the fit of `fitted`."""
        if self.images is None:
            return {"progress": self.progress}
        with self._saving:
            state: Json = {"version": self._version, "file": str(self.file.path)}
            if version != self._version:
                note, state["answers"] = self.file.note, answers_content(merged(self.session.sources))
                state["classes"] = {"added": note.added, "renamed": list(note.renamed.items())}
        state["fitted"], fit = self._fit
        return state if state["fitted"] == fitted else state | {"fit": fit}

    def save(self, changes: Json) -> None:
        """Put the page's `answers` and `classes` on the disk, and only then take them in."""
        answers = {index: Answer(*rest) for index, *rest in changes["answers"]}
        with self._saving:
            note, session = self.file.note, self.session
            if classes := changes.get("classes"):
                note = replace(note, added=list(classes["added"]), renamed=dict(classes["renamed"]))
            self._check(answers, [*note.added, *note.renamed.values()])
            own = session.sources[-1] | answers
            check_case({answer.label for answer in merged([*session.sources[:-1], own]).values()} | set(note.added))
            if answers:
                rows = [(session.files[index], self._contents[index], answer) for index, answer in own.items()]
                self.file.write(rows, set(self._contents))
                session.sources = [*session.sources[:-1], own]  # a new list, since a refit may be reading the old
            try:
                if note != self.file.note:
                    self.file.write_note(note)
            finally:
                self._version += 1
                self._wanted.set()

    def finish(self, product: str, link: bool) -> Path:
        """Write one of `Finishing`'s products under a new name beside the answers, and return that."""
        self.refit()
        with self._fitting:
            folder = self.session.collection.folder
            path = folder / "metadata.csv" if product == "metadata" else self._free(PRODUCTS[product], folder.name)
            wanted = Finishing(**{product: str(path)}, link=link and product == "sort")
            check_finishing(wanted, self.session.collection)
            finish(wanted, self.session.labelled, lambda: self.classifier.adopt(self.session))
        return path

    def _free(self, pattern: str, stem: str) -> Path:
        paths = (self.file.path.with_name(pattern.format(stem + f"-{n}" * (n > 1))) for n in range(1, 10_000))
        return next(path for path in paths if not path.exists())

    def _check(self, answers: dict[int, Answer], names: list[str]) -> None:
        for index, (label, asked, status, time) in answers.items():
            is_known = asked in WAYS_OF_ASKING and status in ("", *WITHOUT_LABEL) and not (label and status)
            if (
                type(index) is not int
                or not 0 <= index < len(self._contents)
                or not is_known
                or not str.isprintable(time)
            ):
                raise ValueError(index)
        for name in {*names, *(answer.label for answer in answers.values())}:
            if len(name) > LONGEST_NAME or name != str.strip(name) or any(sign < " " for sign in name):
                raise InputError(f"A class's name is one line of at most {LONGEST_NAME} characters.")
