"""Which column of a table holds the labels, and which class a label means."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from episodes.errors import InputError, some_of
from episodes.reading.cells import AND, NotATable
from episodes.reading.names import NO_CLASS_WORDS

log = logging.getLogger(__name__)

Columns = dict[str, list[str]]
"""Each column's cells by its header, or by its number from 1 if the table has no header."""

MISSING = ("", "-1", "-1.0", "nan", "NaN", "<NA>", "#N/A")  # how people and pandas say that there is no label
# From the surest to the least sure. The first that any header matches decides.
LABEL_HEADERS = [
    re.compile(r"labels?|class|classname|category"),
    re.compile(r"finelabel|target|choices?|groundtruth|y"),
    re.compile(r"(?!pred|sub|super|parent|old).*(label|class|category)(id|idx|index|name|no|num|number)?"),
]
OTHER_HEADERS = re.compile(
    r"|unnamed\d+|index|no|row|[xywh]\d?|[xy](min|max)|width|height|depth|channels|(file)?size|format|date.*|.*time.*"
    r"|.*(ated|ed)at|notes?|comments?|caption|description|confidence|score|.*url|licen[cs]e|annotator|.*fold|md5|sha\d*"
    r"|labell?er|.*edby|.*confidence|pred.*|text|.*mask.*"
)
NUMBER, WHOLE_AS_FLOAT = re.compile(r"[-+]?\d+(\.\d*)?"), re.compile(r"-?\d+\.0+")
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")
ON, OFF = {"1", "1.0", "true", "x", "yes"}, {"0", "0.0", "false", "", "no"}


class InDoubt(InputError):
    """The table names images, but more than one column could hold their labels."""

    def __init__(self, message: str, candidates: Iterable[list[str]] = ()) -> None:
        super().__init__(message)
        self.candidates = list(map(set, candidates))


def is_missing(label: object) -> bool:
    return label is None or str(label) in MISSING


def plain(header: str) -> str:
    """Return a header, or the last part of a nested one, in lower case and without punctuation."""
    return re.sub(r"[\W_]", "", header.lower().rstrip(".").rpartition(".")[2])


def is_label_header(header: str) -> bool:
    return any(pattern.fullmatch(plain(header)) for pattern in LABEL_HEADERS[:2]) and plain(header) != "y"


def choose_labels(path: Path, columns: Columns, wanted: str | None) -> tuple[list[str], bool]:
    """Return each row's label from one of `columns`, and whether the table says that they are labels."""
    if wanted:
        names = [name for name in columns if name == wanted] or [
            name for name in columns if plain(name) == plain(wanted)
        ]
        if len(names) != 1:
            raise NotATable(f"{path} has no column {wanted}; give `label_column` one of {some_of(list(columns), 20)}.")
        return _single(path, names[0], columns), True
    # A class may be called `label`. But a `label` of 0 and 1 beside its opposite, such as a runner-up, is no class.
    has_label = any(LABEL_HEADERS[0].fullmatch(plain(name)) for name in columns)
    if (labels := _one_hot(path, columns, strictly=True)) and (len(set(labels)) > 2 or not has_label):
        return labels, True
    for pattern in LABEL_HEADERS:
        names = [
            name for name in columns if pattern.fullmatch(plain(name)) and (plain(name) != "y" or len(columns) == 1)
        ]
        if pattern is LABEL_HEADERS[-1] and (labels := _one_hot(path, columns)):
            return labels, True
        if names := [name for name in names if pattern is LABEL_HEADERS[0] or not set(columns[name]) <= {"False", ""}]:
            return _single(path, _only(path, names, columns), columns), True
    names = _plausible(columns)
    if len(names) > 1 and all(map(str.isdigit, columns)):  # With no header, numbers beside a word are a box or a size.
        names = [name for name in names if not _numeric(columns[name])]
    if not names:
        raise NotATable(f"{path} has no column of labels; begin it with filename,label, or give `label_column`.")
    name = _only(path, names, columns)
    if len(columns) > 1:
        log.info("Taking the labels of %s from its column %s.", path.name, name)
    return _single(path, name, columns), False


def class_names(labels: Iterable[str], known: Collection[str] = ()) -> dict[str, str]:
    """Return the class that each of `labels` means, which is empty if it means none.

    pandas and spreadsheets rewrite numbers and truth values, so `1.0` is the `known` class `1`, or `01`.
    """
    labels, by_value = set(labels), defaultdict(list)
    for name in known:
        by_value[value_of(name)].append(name)

    def meaning(label: str) -> str:
        if label in known or label in MISSING:
            return label if label in known else ""
        same = [name for name in by_value[value_of(label)] if name not in labels or WHOLE_AS_FLOAT.fullmatch(label)]
        if len(same) > 1:
            raise InputError(f"The label {label} could be the class {' or '.join(sorted(same))}; write it as that is.")
        whole = label.partition(".")[0]
        return same[0] if same else whole if WHOLE_AS_FLOAT.fullmatch(label) and whole in labels else label

    return {label: meaning(unicodedata.normalize("NFC", label)) for label in labels}


def value_of(label: str) -> str | float:
    """Return what is left of a label after a program has read it as a number or a truth value."""
    if NUMBER.fullmatch(label) and len(label) < 16:  # Longer numbers lose digits as floats.
        return float(label)
    return label.lower() if label.lower() in ("true", "false") else label


def check_case(names: Iterable[str]) -> None:
    """`Cat` beside `cat` may be a slip or two classes. Single letters are taken to be two."""
    folded = {name: " ".join(name.casefold().split()) for name in names if len(name) > 1}
    counts = Counter(folded.values())
    if alike := sorted((name for name in sorted(folded) if counts[folded[name]] > 1), key=folded.__getitem__):
        raise InputError(
            f"The labels {some_of(alike)} differ only in case or spacing; spell them alike, or further apart."
        )


def _plausible(columns: Columns) -> list[str]:
    """Return the columns that could hold labels: not measurements and, of several, not constants or identifiers."""
    names = [name for name, cells in columns.items() if not (OTHER_HEADERS.fullmatch(plain(name)) or _measures(cells))]
    return [name for name in names if len(names) == 1 or not _is_constant_or_key(columns[name])]


def _is_constant_or_key(cells: list[str]) -> bool:
    """With one example a class no label repeats either, but an identifier has digits in it."""
    values = set(cells)
    return len(values) == 1 or (len(values) == len(cells) > 4 and all(re.search(r"\d", cell) for cell in values))


def _only(path: Path, names: list[str], columns: Columns) -> str:
    """Of columns that say the same, as a class's number and its name do, return the one in words."""
    rows = set(zip(*(columns[name] for name in names), strict=True))
    if any(len(set(columns[name])) < len(rows) for name in names):
        raise InDoubt(
            f"In {path}, the labels could be in {some_of(names, 20)}; choose one with `label_column`.",
            map(columns.__getitem__, names),
        )
    return min(names, key=lambda name: _numeric(columns[name]))


def _single(path: Path, name: str, columns: Columns) -> list[str]:
    if several := next((cell for cell in set(columns[name]) if AND in cell or cell.startswith('{"choices"')), None):
        raise InputError(f"{path} gives an image several labels ({several.replace(AND, ', ')}); keep one for each.")
    return columns[name]


def _one_hot(path: Path, columns: Columns, strictly: bool = False) -> list[str] | None:
    """Read the labels from a column for each class, if there are such. `strictly`, each row must have one on."""
    values = {name: {cell.lower() for cell in set(cells)} for name, cells in columns.items()}
    names = [name for name in columns if name and {""} != values[name] <= ON | OFF]
    if len(names) < 2 or not any(values[name] & ON for name in names) or set(_plausible(columns)) - set(names):
        return None
    rows = zip(*(columns[name] for name in names), strict=True)
    chosen = [[name for name, cell in zip(names, row, strict=True) if cell.lower() in ON] for row in rows]
    if strictly and any(len(each) != 1 for each in chosen):
        return None
    if several := next((each for each in chosen if len(each) > 1), None):
        raise InDoubt(
            f"{path} gives an image several labels ({some_of(several)}); keep one for each, or choose one column of "
            f"{some_of(list(columns), 20)} with `label_column`."
        )
    return [each[0] if each and plain(each[0]) not in NO_CLASS_WORDS else "" for each in chosen]


def _numeric(cells: list[str]) -> bool:
    return all(NUMBER.fullmatch(cell) for cell in set(cells).difference(MISSING))


def _measures(cells: list[str]) -> bool:
    """Tell whether the cells are empty, dates, or numbers with fractions."""
    values = set(cells).difference(MISSING)
    return all(map(DATE.match, values)) or (_numeric(cells) and any(float(cell) % 1 for cell in values))
