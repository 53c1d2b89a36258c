"""The live page's answers on the disk: a table that `labelled` reads, and beside it a note of how to continue."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from episodes.errors import InputError, some_of
from episodes.files import file_stamp, replacing
from episodes.reading.tables import read_table
from tpn.predict.answers import HEADER, Answer, answers_table
from tpn.predict.collection import answer_of

FORMAT = 1


@dataclass
class Note:
    """What the table has no place for. Later starts take these settings unless they give their own."""

    labelled: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """Those to label by name."""
    encoder: str | None = None
    size: int | None = None
    label_column: str | None = None
    added: list[str] = field(default_factory=list)
    """Classes that were made on the page, which may have no image yet."""
    renamed: list[list[str]] = field(default_factory=list)
    """Each renaming in turn: from, to, and when."""

    def now_called(self, names: Iterable[str]) -> list[str]:
        for old, new, _ in self.renamed:
            names = [new if name == old else name for name in names]
        return sorted(set(names))


class AnswerFile:
    def __init__(self, path: Path) -> None:
        self.path, self._note_path = path, path.with_name(f".{path.stem}.json")
        self._stamp, self._checked_names = self._current_stamp(), {""}
        self.note, self._rows = self._read_note(), self._read_rows() if self._stamp else []

    def write(self, rows: list[tuple[str, str, Answer]], contents: set[str]) -> None:
        """Replace the answers for the images whose hashes are `contents`. They are on the disk when this returns."""
        if self._current_stamp() != self._stamp:
            raise OSError(f"another program has changed {self.path.name}, so start tpn-label again")
        names = {os.path.basename(path) for path, _, _ in rows}
        # An image that is away today may be back tomorrow. A row that was typed has a hash by now, if it was found.
        away = [row for row in self._rows if (row[1] not in contents if row[1] else Path(row[0]).name not in names)]
        with replacing(self.path) as partial:
            partial.write_bytes(answers_table(away + rows))
            if not (labels := {answer.label for _, _, answer in rows} | {""}) <= self._checked_names:
                _check_names(partial, labels - {""})
        self._stamp, self._checked_names = self._current_stamp(), labels

    def write_note(self, note: Note) -> None:
        with replacing(self._note_path) as partial:
            partial.write_text(json.dumps({"format": FORMAT} | asdict(note)), "ascii")
        self.note = note

    def _current_stamp(self) -> str:
        return file_stamp(str(self.path)) if self.path.exists() else ""

    def _read_note(self) -> Note:
        if not self._note_path.exists():
            return Note()
        try:
            saved = json.loads(self._note_path.read_bytes())
            if saved.pop("format") <= FORMAT:
                return Note(**saved)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._note_path} is damaged; delete it, and give the flags of the first start."
            ) from error
        raise InputError(f"{self._note_path} was written by a newer tpn; upgrade tpn to read it.")

    def _read_rows(self) -> list[tuple[str, str, Answer]]:
        with self.path.open(encoding="utf-8", errors="replace") as file:
            if tuple(re.findall(r"\w+", file.readline())) != HEADER:
                raise InputError(
                    f"{self.path} has other columns than tpn-label writes, which would be lost; "
                    "give it as `labelled`, and choose another file for `answers`."
                )
        return [(row.file, row.content, answer_of(row)) for row in read_table(self.path).rows]


@contextmanager
def open_answers(path: Path) -> Iterator[AnswerFile]:
    """Have the file to this process alone."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"{path} is not a .csv file; give `answers` a name such as answers.csv.")
    try:
        lock = FileLock(path.with_name(f".{path.stem}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another tpn-label is using {path}; use its page, or stop it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}); give `answers` another place.") from error
    with lock:
        yield AnswerFile(path)


def _check_names(table: Path, names: set[str]) -> None:
    """Refuse names that would not be read back as they are, before the next start depends on it."""
    try:
        lost = names - {row.label for row in read_table(table).rows}
    except InputError:
        lost = names
    if lost:
        raise InputError(f"A table cannot hold {some_of(sorted(lost))} as one class; choose a plainer name.")
