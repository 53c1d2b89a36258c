"""Copying or linking labelled images into class folders. Imports no torch."""

import os
import re
import shutil
import unicodedata
from pathlib import Path

from tqdm import tqdm

from tpn.predict.predictions import Prediction

DOUBTFUL_FOLDER, NONE_FOLDER = "_doubtful", "_none"
UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$')  # on any system, since the folder may be taken to another
RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")  # by Windows
LONGEST = 200  # bytes


def sort_images(rows: list[Prediction], folder: Path, link: bool) -> None:
    """Fill `folder`, which is new or empty, whole or not at all."""
    taken = {DOUBTFUL_FOLDER: 1, NONE_FOLDER: 1}
    # A name that needs no change has first claim on its folder.
    labels = sorted({row.label for row in rows} - {""}, key=lambda label: (_safe(label) != label, label))
    folders = {label: _unique(Path(_safe(label)), "", taken) for label in labels} | {"": Path()}
    partial = folder.with_name(f".{os.getpid()}.{folder.name}")
    partial.mkdir(parents=True)
    try:
        for row in tqdm(
            [row for row in rows if row.status != "unreadable"], "Sorting", leave=False, delay=2, disable=None
        ):
            top, source = NONE_FOLDER if row.status == "none" else DOUBTFUL_FOLDER * row.is_doubtful, Path(row.path)
            target = partial / _unique(Path(top, folders[row.label], _safe(source.stem)), source.suffix, taken)
            target.parent.mkdir(parents=True, exist_ok=True)
            if link:
                target.symlink_to(source)
            else:
                shutil.copy2(source, target)
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _safe(name: str) -> str:
    name = UNSAFE.sub("_", os.fsencode(name)[:LONGEST].decode(errors="ignore")) or "_"
    return f"_{name}" if RESERVED.fullmatch(name) else name


def _unique(path: Path, suffix: str, taken: dict[str, int]) -> Path:
    """`taken` has the last number that was tried for each name."""
    free = first = path.with_name(path.name + suffix)
    while _folded(free) in taken:
        taken[_folded(first)] += 1
        free = path.with_name(f"{path.name}-{taken[_folded(first)]}{suffix}")
    taken[_folded(free)] = 1
    return free


def _folded(path: Path) -> str:
    """Many disks take names that differ only in case or in how an accent is written to be the same."""
    return unicodedata.normalize("NFD", str(path)).casefold()
