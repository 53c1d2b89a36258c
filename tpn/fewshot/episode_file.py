"""Episodes in a file, whose images are known by their class and content and so are found in any layout of the data."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.files import replacing
from episodes.sampling.sampler import Episodes
from episodes.splits import Pool
from episodes.store import Store
from tpn.fewshot.scoring import indices_among

FORMAT, NAME = 1, "episodes.npz"
IMAGE_PARTS = ("support", "unlabelled", "queries")


@dataclass(frozen=True, eq=False)
class EpisodeFile:
    drawn: dict[EpisodeShape, Episodes]
    """Their images are indices into the three arrays below."""
    classes: np.ndarray
    keys: np.ndarray
    files: np.ndarray
    """For people and other programs."""
    drawn_from: int
    """The count of classes, of which a few episodes do not use all."""

    @classmethod
    def of(cls, store: Store, rows: np.ndarray, drawn: dict[EpisodeShape, Episodes], drawn_from: int) -> "EpisodeFile":
        """Describe episodes of the store's sorted `rows`."""
        files = np.array([store.image_name(row) for row in (rows % (len(store.labels) // store.turns)).tolist()])
        return cls(
            _renumbered(drawn, indices_among(rows).astype(np.int32)),
            np.array(store.class_names)[store.labels[rows]],
            store.keys[rows],
            files,
            drawn_from,
        )

    def within(self, store: Store, pool: Pool) -> dict[EpisodeShape, Episodes]:
        """Return the episodes as rows of `store`, all of which must be in `pool`."""
        known = {
            (name, key): row
            for name, rows in pool.classes.items()
            for key, row in zip(store.keys[rows], rows, strict=True)
        }
        rows = np.array([known.get(image, -1) for image in zip(self.classes, self.keys, strict=True)])
        if missing := int((rows < 0).sum()):
            raise InputError(
                f"{missing} of the episodes' images, such as {self.files[rows.argmin()]}, are not in {pool.title}; "
                "give the `data` and `split` that they came from, and a run that has not seen them."
            )
        return _renumbered(self.drawn, rows)

    def write(self, path: Path) -> None:
        about = json.dumps(
            {"format": FORMAT, "drawn_from": self.drawn_from, "shapes": [asdict(shape) for shape in self.drawn]}
        )
        parts = {
            f"{name}_{shape.shot}": part for shape, each in self.drawn.items() for name, part in each._asdict().items()
        }
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(
                file, allow_pickle=False, about=about, classes=self.classes, keys=self.keys, files=self.files, **parts
            )

    @classmethod
    def read(cls, name: str) -> "EpisodeFile":
        """Read the file, or the one in the folder."""
        path = Path(name).expanduser()
        path = path / NAME if path.is_dir() else path
        try:
            with np.load(path) as arrays:
                if (about := json.loads(str(arrays["about"])))["format"] <= FORMAT:
                    shapes = [EpisodeShape(**each) for each in about["shapes"]]
                    drawn = {s: Episodes(*(arrays[f"{part}_{s.shot}"] for part in Episodes._fields)) for s in shapes}
                    return cls(drawn, arrays["classes"], arrays["keys"], arrays["files"], about["drawn_from"])
        except (FileNotFoundError, KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} holds no saved episodes; name a folder that tpn-eval wrote with `out`."
            ) from error
        raise InputError(f"{path} was written by a newer tpn; upgrade tpn to read it.")


def _renumbered(drawn: dict[EpisodeShape, Episodes], numbers: np.ndarray) -> dict[EpisodeShape, Episodes]:
    return {
        shape: each._replace(**{part: numbers[getattr(each, part)] for part in IMAGE_PARTS})
        for shape, each in drawn.items()
    }
