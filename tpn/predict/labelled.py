"""A labelled collection: from probabilities to each image's label, runner-up and status."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from tpn.encoders.embedding import Embedded
from tpn.predict.advice import advice
from tpn.predict.collection import Collection
from tpn.predict.labelling import Labelling
from tpn.predict.predictions import Prediction, Predictions, Suspect


class Guesses(NamedTuple):
    """Each array has one entry for each distinct image. A class's number is -1 where there is none."""

    classes: list[str]
    best: np.ndarray
    second: np.ndarray
    confidence: np.ndarray
    statuses: np.ndarray

    @classmethod
    def of_probabilities(cls, classes: list[str], probabilities: Tensor) -> Self:
        values, numbers = (part.numpy() for part in F.pad(probabilities, (2, 0), value=-1).topk(2))
        best, second = (numbers - 2).clip(min=-1).T
        return cls(
            classes, best, second, values[:, 0].clip(min=0), np.where(best < 0, "unlabelled", "ok").astype(object)
        )

    @classmethod
    def of_labelling(cls, labelling: Labelling) -> Self:
        self, stated = cls.of_probabilities(labelling.classes, labelling.probabilities), labelling.is_stated
        self.statuses[labelling.unlike], self.statuses[stated] = "unlike", "labelled"
        self.best[stated], self.second[stated], self.confidence[stated] = labelling.labels[stated], -1, 1
        for index, answer in labelling.answers.items():
            if answer.status == "none":
                self.statuses[index], self.best[index], self.second[index], self.confidence[index] = "none", -1, -1, 0
            elif answer.status == "skipped":
                self.statuses[index] = "skipped"
        return self

    @property
    def names(self) -> np.ndarray:
        return np.asarray(np.array([*self.classes, ""], object)[self.best])


@dataclass(frozen=True, eq=False)
class Labelled:
    """All that the table, the page and the other results are made from."""

    collection: Collection
    embedded: Embedded
    guesses: Guesses
    cache_name: str
    fingerprint: str
    """With `cache_name`, where the thumbnails are."""
    labelling: Labelling | None = None
    """A saved classifier has none."""

    @cached_property
    def predictions(self) -> Predictions:
        indices, guesses, names = self.embedded.indices, self.guesses, [*self.guesses.classes, ""]
        parts = guesses.best, guesses.second, guesses.confidence, guesses.statuses
        best, second, confidence, statuses = (part.tolist() for part in parts)
        rows = [
            Prediction(file, "", 0.0, "", "unreadable")
            if (index := indices.get(file)) is None
            else Prediction(file, names[best[index]], confidence[index], names[second[index]], statuses[index])
            for file in self.collection.pool
        ]
        if not (labelling := self.labelling):
            return Predictions(self.collection.folder, guesses.classes, rows)
        files = self.collection.distinct_files(indices)
        return Predictions(
            self.collection.folder,
            guesses.classes,
            rows,
            [files[index] for index in labelling.suggested],
            [files[index] for index in labelling.to_audit],
            labelling.estimate,
            [Suspect(files[index], names[best[index]], name) for index, name in labelling.suspects.items()],
            advice(labelling),
        )
