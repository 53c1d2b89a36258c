"""Settings of the episodic track. Imports no torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from episodes.config import Augment, EpisodeShape, check_range
from episodes.errors import InputError
from tpn.encoders.config import Pooling
from tpn.plugins import check_name, split_options
from tpn.runner.config import Optimiser, RunConfig

SMALLEST_SIZE, LARGEST_SIZE = 28, 512
LARGEST_ALPHA = 0.9999  # beyond it, float32 cannot tell I − αS from a singular matrix
MOST_EPISODES = 1_000_000
HEADS = "tpn.fewshot.heads"
FOR_CLASSIFIER = ("batch", "scales", "temperature")
FOR_EPISODES = ("way", "shot", "query", "imbalance", "orientations", "freeze_encoder")


@dataclass
class ModelConfig:
    """The encoder and the head."""

    encoder: str = "conv4"
    """A built-in network such as resnet12, a .py file, a pretrained model of timm, or a run to start from."""
    pooling: Pooling = "flat"
    """How the encoder's maps become one vector. `flat`, the paper's, keeps every number."""
    head: str = "tpn"
    """The head that is trained, and that tpn-eval uses by default: a name or a .py file, with any :option=value."""
    neighbours: int = 20
    """For tpn and graph_kmeans, like all below: the edges that each node keeps, the one to itself among them."""
    alpha: float = 0.99
    """How far propagation spreads."""
    learn_alpha: bool = False
    """Learn alpha, starting from that value."""
    bounded_sigma: bool = False
    """Keep σ near the features' size, as pooled ones always do. The paper's can reach zero, where learning stops."""

    def __post_init__(self) -> None:
        check_range(self, 2, names="neighbours")
        check_range(self, 0.0001, LARGEST_ALPHA, names="alpha")


@dataclass
class PhaseConfig:
    task: Literal["episodes", "classifier"] = "episodes"
    """`classifier` trains the encoder to tell all the training classes apart."""
    share: float = 1.0
    """Of the run's steps."""
    augment: Augment = field(default_factory=Augment)
    optimiser: Optimiser = field(default_factory=Optimiser)
    batch: int = 128
    """For a classifier, like the next two: the images in a step."""
    scales: list[float] = field(default_factory=lambda: [1.0])
    """The images' size as a share of the run's, for equal parts of the phase in turn."""
    temperature: float = 16.0
    """The logits are this many times the cosines."""
    way: int | None = None
    """For episodes, like all below. With `shot`, `query` and `imbalance`, their shape. By default the run's."""
    shot: int | None = None
    query: int | None = None
    imbalance: float | None = None
    orientations: Literal[1, 4, 8] = 1
    """4 makes each quarter turn of a class another class; 8, their mirror images too."""
    freeze_encoder: bool = False
    """Train only the head, and σ."""

    def __post_init__(self) -> None:
        check_range(self, 2, 100_000, names="way batch")
        check_range(self, 1, names="shot query temperature")
        check_range(self, 0, names="imbalance")
        check_range(self, 0.001, names="share")
        for name in FOR_EPISODES if self.task == "classifier" else FOR_CLASSIFIER:
            if getattr(self, name) != (getattr(PhaseConfig, name) if name != "scales" else [1]):
                raise InputError(f"A phase with task {self.task} has no use for {name}; remove it, or change the task.")
        if not (self.scales and all(0 < scale <= 1 for scale in self.scales)):
            raise InputError(f"scales must be a list of shares up to 1, such as [0.5, 1], not {self.scales}.")


@dataclass
class TrainConfig(RunConfig):
    """Train a few-shot model."""

    data: str = "glyphs"
    """A data set's name or a path."""
    way: int = 5
    """Classes in an episode."""
    shot: int = 5
    """Labelled images of each class."""
    query: int = 15
    """Images to classify, of each class."""
    train_shot: int | None = None
    """The shot of the training episodes alone, as in the paper's higher-shot models."""
    imbalance: float | None = None
    """Share out the queries by a Dirichlet draw with this parameter, such as 2."""
    labelled: float = 1.0
    """Use the labels of only this share of each class, such as 0.4."""
    unlabelled: int = 0
    """Unlabelled images of each class in an episode. Each query is then classified alone."""
    distractors: int = 0
    """Further classes that add as many unlabelled images."""
    episodes_per_step: int = 1
    """Raised to the number of processes, if that is more."""
    validation_episodes: int = 600
    """Episodes in each validation."""
    model: ModelConfig = field(default_factory=ModelConfig)
    phases: list[PhaseConfig] = field(default_factory=lambda: [PhaseConfig()])
    """Trained one after another."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.shape  # which checks its parts
        check_range(self, 1, names="train_shot episodes_per_step")
        check_range(self, 2, MOST_EPISODES, names="validation_episodes")
        check_range(self, SMALLEST_SIZE, LARGEST_SIZE, names="size")
        if not self.phases:
            raise InputError("phases is empty; give at least one.")
        if self.model.pooling == "flat" and any(min(phase.scales) < 1 for phase in self.phases):
            raise InputError("With flat pooling the images cannot change size; choose another, or remove scales.")

    @property
    def encoder_name(self) -> str:
        return self.model.encoder

    @property
    def shape(self) -> EpisodeShape:
        return EpisodeShape(
            self.way, self.shot, self.query, self.imbalance, self.unlabelled, self.distractors, self.labelled
        )


@dataclass
class EvalConfig:
    """Score heads on episodes, with the features of a run, of any encoder, or from a file."""

    run: str | list[str] | None = None
    """A run's folder or its model.safetensors, or several. By default the newest few-shot run under runs/."""
    encoder: str | None = None
    """In place of a run: a pretrained model of timm, a .py file, or any run or classifier."""
    size: int | None = None
    """The side in pixels that such an encoder sees. By default its own."""
    data: str | None = None
    """By default the run's. A name, a path, or an .npz file of features and labels, which needs no encoder."""
    label_column: str | None = None
    """The column of its table that holds the labels, where that is in doubt; or folder, for the folders' names."""
    split: Literal["val", "test"] = "test"
    """The classes to use. Other data that has no class split is used whole."""
    heads: list[str] = field(default_factory=list)
    """Each a name, a .py file or `all`, with any `:option=value`. By default the run's own, or prototypes."""
    way: int | None = None
    """Classes in an episode. By default the run's, like shot, query and labelled."""
    shots: list[int] = field(default_factory=list)
    query: int | None = None
    """Images to classify, of each class."""
    imbalance: float | None = None
    """Share out the queries by a Dirichlet draw with this parameter, such as 2. With 0, one class has them all."""
    labelled: float | None = None
    """Take support and queries from this share of each class, and unlabelled images from the rest."""
    unlabelled: int = 0
    """Unlabelled images of each class in an episode. Each query is then classified alone."""
    distractors: int = 0
    """Further classes that add as many unlabelled images."""
    episodes: int = 600
    """Episodes to average over."""
    seed: int = 0
    """The same seed gives every model and head the same episodes."""
    episodes_from: str | None = None
    """A folder that an evaluation was saved in, or its episodes.npz. All its episodes are used, and none is drawn."""
    draw: str | None = None
    """A new .png or .svg file, for a picture of the first episode's graph with the labels spreading over it."""

    def __post_init__(self) -> None:
        if self.draw and (Path(self.draw).suffix.lower() not in (".png", ".svg") or Path(self.draw).exists()):
            raise InputError(f"Cannot draw into {self.draw}; give `draw` a new file, such as episode.png.")
        if self.run and self.encoder:
            raise InputError("A run has its own encoder; give `run` or `encoder`, but not both.")
        shaping = (self.way, self.query, self.imbalance, self.labelled)
        if self.episodes_from and (self.shots or self.unlabelled or any(each is not None for each in shaping)):
            raise InputError(
                "Saved episodes have their shape; leave out `way`, `shot` and the like, or `episodes_from`."
            )
        check_range(self, SMALLEST_SIZE, 1024, names="size")
        for head in set(self.heads) - {"all"}:
            check_name(split_options(head)[0], HEADS, "head")
        for shot in self.shots or [1]:
            self.shape(EpisodeShape(2, 1, 1), shot)  # which checks what was given
        check_range(self, 1, MOST_EPISODES, names="episodes")
        check_range(self, 0, names="seed")

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys([self.run] if isinstance(self.run, str) else self.run or []))

    def shape(self, own: EpisodeShape, shot: int) -> EpisodeShape:
        """With the run's `own` for what was not given."""
        way = own.way if self.way is None else self.way
        query = own.query if self.query is None else self.query
        labelled = own.labelled if self.labelled is None else self.labelled
        return EpisodeShape(way, shot, query, self.imbalance, self.unlabelled, self.distractors, labelled)
