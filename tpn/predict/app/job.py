"""A live session: the server's threads save answers, and the main one refits as they come."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from episodes.errors import InputError
from tpn.encoders.source import EncoderSource
from tpn.predict.answers import WAYS_OF_ASKING, WITHOUT_LABEL, Answer, check_classes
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
        self._saves: list[dict[int, Answer]] = []  # Their count is the version.
        self._fit = -1, Json()  # with the version of its answers

    @property
    def source(self) -> EncoderSource:
        return self.classifier.source

    def begin(self, session: Session, names: Sequence[str] = ()) -> None:
        """`session` has the answers' file as its last source, if that exists. `names` are its own as first given."""
        if self.file.path.exists():
            session.sources.pop()
        self.session, self._sources, self._contents = session, session.sources, session.embedded.contents
        self._names, self._present = names, set(self._contents)
        self.refit()
        self.images = images_content(session.collection, session.embedded)

    def keep_fitting(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if self._wanted.wait(0.2):
                self._wanted.clear()
                self.refit()

    def refit(self) -> None:
        with self._fitting:
            with self._saving:
                version, note, session, sources = len(self._saves), self.file.note, self.session, self._sources
            if version == self._fit[0]:
                return
            classes = sorted({*note.now_called(self._names), *note.added})
            if version or classes != session.classes:
                session.classes, session.sources = classes, sources
                session.refit()
            self._fit = (
                version,
                fit_content(session.labelled.guesses, session.labelling) | {"renamings": len(note.renamed)},
            )

    def state(self, version: int, fitted: int) -> Json:
        """Return what is new to a page that has the answers of `version` and the fit of `fitted`."""
        if self.images is None:
            return {"progress": self.progress}
        with self._saving:
            state: Json = {"version": len(self._saves), "file": str(self.file.path), "isWhole": version < 0}
            if version != len(self._saves):
                new = self._sources if version < 0 else self._saves[version:]
                state["answers"] = answers_content({index: answer for each in new for index, answer in each.items()})
                state["classes"] = {"added": self.file.note.added, "renamed": self.file.note.renamed}
        state["fitted"], fit = self._fit
        return state if state["fitted"] == fitted else state | {"fit": fit}

    def save(self, changes: Json) -> None:
        """Put the page's `answers` and `classes` on the disk, and only then take them in."""
        answers = {index: Answer(*rest) for index, *rest in changes["answers"]}
        with self._saving:
            note, session = self.file.note, self.session
            if classes := changes.get("classes"):
                note = replace(note, added=list(classes["added"]), renamed=list(map(list, classes["renamed"])))
            self._check(answers, [*note.added, *(new for _, new, _ in note.renamed)])
            sources = [*self._sources[:-1], own := self._sources[-1] | answers]  # A refit may be reading the old list.
            check_classes(sources, note.added)
            if answers:
                rows = [(session.files[index], self._contents[index], answer) for index, answer in own.items()]
                self.file.write(rows, self._present)
                self._sources = sources
            try:
                if note != self.file.note:
                    self.file.write_note(note)
            finally:
                self._saves.append(answers)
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
        for index, (label, asked, status, time, replaced) in answers.items():
            is_known = asked in WAYS_OF_ASKING and status in ("", *WITHOUT_LABEL) and not (label and status)
            if (
                type(index) is not int
                or not 0 <= index < len(self._contents)
                or not is_known
                or not str.isprintable(time)
                or not isinstance(replaced, str)
            ):
                raise ValueError(index)
        for name in {*names, *(answer.label for answer in answers.values())}:
            if len(name) > LONGEST_NAME or name != str.strip(name) or any(sign < " " for sign in name):
                raise InputError(f"A class's name is one line of at most {LONGEST_NAME} characters.")
