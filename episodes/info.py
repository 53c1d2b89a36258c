"""What is in a store: counts, images that are in two splits, and a contact sheet."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from episodes.files import replacing
from episodes.splits import all_classes, duplicate_groups, split_by_class
from episodes.store import NO_SPLIT, SPLITS, UNLABELLED, Store

SHEET_CLASSES, SHEET_IMAGES, THUMBNAIL, CAPTION = 24, 12, 56, 190


def describe(store: Store) -> dict[str, Any]:
    """`splits` are the data's own; `class_splits` are what few-shot runs use."""
    own = {
        SPLITS[code] if code != NO_SPLIT else "none": np.flatnonzero(store.splits == code)
        for code in np.unique(store.splits)
    }
    by_class = {split: pool.rows for split, pool in split_by_class(store).items()}
    return {
        "name": store.name,
        "images": len(store.labels),
        "classes": len(store.class_names),
        "size": store.size,
        "channels": store.channels,
        "unlabelled": int((store.labels == UNLABELLED).sum()),
        "unreadable": store.skipped,
        "splits": {split: _counts(store, rows) for split, rows in own.items()},
        "class_splits": {split: _counts(store, rows) for split, rows in by_class.items()},
        "in_two_splits": _in_two_splits(store, store.hashes, own),
        "in_two_class_splits": _in_two_splits(store, store.hashes, by_class),
        "near_duplicates": _in_two_splits(store, duplicate_groups(store), own) if len(own) > 1 else [],
    }


def draw_sheet(store: Store, path: Path) -> None:
    """A row of images for each of some classes, taken evenly from all of them."""
    import matplotlib

    classes = list((all_classes(store).classes or {"unlabelled": store.canonical_order}).items())
    classes = classes[:: -(-len(classes) // SHEET_CLASSES)]
    step = THUMBNAIL + 2
    sheet = Image.new("RGB", (CAPTION + SHEET_IMAGES * step, len(classes) * step), "white")
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 11)
    for line, (name, rows) in enumerate(classes):
        caption = f"{name if len(name) <= 26 else '…' + name[-25:]}\n{len(rows)} images"
        ImageDraw.Draw(sheet).text((4, line * step + 14), caption, "black", font)
        for column, image in enumerate(store.images[rows[:SHEET_IMAGES]]):
            thumbnail = Image.fromarray(image[..., 0] if store.channels == 1 else image).resize((THUMBNAIL, THUMBNAIL))
            sheet.paste(thumbnail, (CAPTION + column * step, line * step))
    with replacing(path) as partial:
        sheet.save(partial, "PNG")


def _counts(store: Store, rows: np.ndarray) -> dict[str, Any]:
    counts = np.bincount(store.labels[rows] + 1)[1:]
    by_class = {store.class_names[label]: int(counts[label]) for label in np.flatnonzero(counts)}
    return {"images": len(rows), "classes": len(by_class), "by_class": by_class}


def _in_two_splits(store: Store, marks: np.ndarray, splits: dict[str, np.ndarray]) -> list[list[str]]:
    """Return the groups of images that share a mark across splits, each image named with its split."""
    hashes, counts = np.unique(np.concatenate([np.unique(marks[rows]) for rows in splits.values()]), return_counts=True)
    groups = defaultdict(list)
    for split, rows in splits.items():
        for row in rows[np.isin(marks[rows], hashes[counts > 1])]:
            groups[marks[row]].append(f"{store.image_name(row)} ({split})")
    return list(groups.values())
