"""What the name of a folder or a table says: a split, no class, or only that it holds files."""

import re
from functools import lru_cache

from episodes.store import NO_SPLIT, SPLITS

SPLIT_NAMES = {name: code for code, name in enumerate(SPLITS)} | {
    "valid": 1,
    "validation": 1,
    "training": 0,
    "testing": 2,
}
NO_CLASS_WORDS = {"unlabelled", "unlabeled", "unsorted"}
IMAGE_WORDS = {"image", "images", "img", "imgs"}
MASK_WORDS = {"mask", "masks", "trimaps", "segmentation", "segmentations", "thumbnail", "thumbnails", "thumbs"}
HOLDER_WORDS = IMAGE_WORDS.union(
    ("photo", "photos", "pictures", "pics", "frames", "jpg", "jpeg", "png", "files", "data", "dataset", "set", "all"),
    ("part", "batch", "shard", "chunk", "fold"),
)


def split_code(name: str) -> int:
    """Return the split whose name is `name`, or `NO_SPLIT`."""
    return SPLIT_NAMES.get(name.strip().lower(), NO_SPLIT)


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """Return the words of a name, in lower case and without its numbers."""
    return frozenset(re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def split_named(name: str) -> int:
    """Return the one split that a name such as `seg_train` or `val2017` mentions, or `NO_SPLIT`."""
    splits = {SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else NO_SPLIT


def own_words(name: str) -> frozenset[str]:
    """Return the words that say more than where files are kept."""
    return words(name).difference(HOLDER_WORDS, SPLIT_NAMES, NO_CLASS_WORDS)


def is_plain(name: str) -> bool:
    """Tell whether the name has words, but only ones about where files are kept."""
    return bool(words(name)) and not own_words(name)


def says_images(name: str) -> bool:
    """Tell whether the folder is no class even among classes. One called `photos` can be, beside `drawings`."""
    return is_plain(name) and bool(words(name) & (IMAGE_WORDS - {"image"}))


def is_mask(name: str) -> bool:
    """Tell whether a folder or a column is named for pictures about the images, which share their names."""
    return bool(words(name) & MASK_WORDS) and own_words(name) <= MASK_WORDS | {"path", "file", "name"}


def is_no_class(name: str) -> bool:
    return bool(words(name) & NO_CLASS_WORDS) and not own_words(name)


def only_hold_files(names: list[str]) -> bool:
    """Tell whether folders are all like `images` or `scans_part_2`, and differ in nothing that could be a class."""
    rest = {own_words(name) for name in names}
    plain = len(rest) == 1 and (len(names) > 1 or not min(rest))  # A lone `cat_images` is a class.
    return plain and all(words(name) & HOLDER_WORDS for name in names)
