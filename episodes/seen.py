"""What a model has seen, so that it is never scored on that as if it were new."""

import logging
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from episodes.errors import counted, some_of
from episodes.splits import Pool
from episodes.store import Store

log = logging.getLogger(__name__)

SAME_CLASS = 0.1  # a class that shares more than this of its images with the seen ones is one of them, renamed
SERIAL = re.compile(r"(?!n\d{8}$)([^\W\d_]*)[\W_]*\d+")  # a word and a number, but not one of ImageNet's synsets


def telling_names(store: Store) -> set[str]:
    """Return the class names that mean the same in other data. Serial ones, such as `class_003`, do not."""
    stems = {name: match[1] for name in store.class_names if (match := SERIAL.fullmatch(name))}
    counts = Counter(stems.values())
    serial = {name for name, stem in stems.items() if 2 * counts[stem] >= len(store.class_names)}
    return set(store.class_names) - serial if store.named else set()


@dataclass(frozen=True, eq=False)
class Seen:
    class_names: list[str]
    """Empty if the data only numbered its classes."""
    hashes: np.ndarray

    @classmethod
    def of(cls, store: Store, pool: Pool) -> "Seen":
        return cls(list(pool.classes) if store.named else [], store.hashes[pool.rows])

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(list(dict.fromkeys(self.class_names + other.class_names)), np.union1d(self.hashes, other.hashes))

    def remove_from(self, store: Store, pool: Pool, how: str) -> Pool:
        """`pool` without the seen classes and images. `how` they were seen completes "the run ... on"."""
        names = set(self.class_names) & telling_names(store)
        seen = np.isin(store.hashes, self.hashes)
        old = {name for name, rows in pool.classes.items() if name in names or seen[rows].mean() > SAME_CLASS}
        new = {name: rows for name, rows in pool.classes.items() if name not in old}
        copies = sum(int(seen[rows].sum()) for rows in new.values())
        if old:
            log.warning(
                "Left out %s that the run %s on: %s.", counted(len(old), "class", "classes"), how, some_of(sorted(old))
            )
        if copies:
            log.warning("Left out %s that the run %s on.", counted(copies, "copy of an image", "copies of images"), how)
        title = f"{pool.title} (less what the run {how} on)" if old else pool.title
        return Pool(title, {name: rows[~seen[rows]] for name, rows in new.items()})
