"""What is evaluated: a run, an encoder or a file of features, with its heads and the classes that are new to it."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from episodes.catalog import absolute
from episodes.errors import InputError
from episodes.pixels import send
from episodes.seen import Seen, telling_names
from episodes.sources.features import is_feature_file, open_features
from episodes.splits import Pool, all_classes, has_class_split, split_by_class, with_benchmark_turns, without_copies
from episodes.store import Store
from tpn.encoders.embedding import embed_store
from tpn.encoders.features import Features
from tpn.encoders.model_file import FEWSHOT, ModelFile
from tpn.encoders.source import EncoderSource
from tpn.fewshot.config import HEADS, SMALLEST_SIZE, EvalConfig, TrainConfig
from tpn.fewshot.head import Head, load_head
from tpn.fewshot.trained import newest_run, saved_config, trained_head
from tpn.plugins import OBJECT, absolute_plugin, shipped_names, split_options
from tpn.processes import from_main
from tpn.runner.device import seeded

log = logging.getLogger(__name__)

ON_IMAGENET = re.compile(r"in\d+k|imagenet|lvd\d+m|dino|mae|ijepa")  # in the name of weights whose data includes it


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    source: EncoderSource | np.ndarray
    """The encoder, or the features of the store's rows."""
    file: ModelFile | None
    """That of a few-shot run."""
    own: TrainConfig
    """The run's settings, or else the defaults."""
    heads: list[str]
    store: Store
    pool: Pool
    left_out: list[str]
    """The classes that it has seen."""

    @classmethod
    def open(cls, config: EvalConfig, run: str | None) -> "Entrant":
        source = _source(config, run)
        file = source.file if source and source.file and source.file.about["track"] == FEWSHOT else None
        own = saved_config(file) if file else TrainConfig(data="")
        heads = _head_names(config.heads, own.model.head if file else "prototypes")
        for head in heads:  # Refuse a faulty one before the wait for the features.
            load_head(*split_options(head))
        data = config.data or _own_data(own.data)
        if source:
            label_column = config.label_column or (own.label_column if absolute(data) == own.data else None)
            store = source.open_store(data, label_column, SMALLEST_SIZE)
        else:
            store, vectors = open_features(data)
        is_own = bool(file and file.about["fingerprint"] == store.fingerprint)
        name = run or config.encoder or (str(file.path.parent) if file else data)
        classes = new_classes(store, config.split, source.seen if source else {}, is_own)
        return cls(name, source or vectors, file, own, heads, *classes)

    def features(self, rows: np.ndarray, device: torch.device) -> Features:
        if isinstance(self.source, np.ndarray):
            return Features(send(self.source[rows], device))
        return embed_store(self.source, self.store, rows, device)

    @property
    def pretraining(self) -> str:
        """The name of the outside weights that the encoder has or started from, if any."""
        return "" if isinstance(self.source, np.ndarray) else self.source.pretraining

    @property
    def seen_in_pretraining(self) -> bool:
        has_synsets = any(re.fullmatch(r"n\d{8}", name) for name in self.pool.classes)
        return bool(has_synsets and ON_IMAGENET.search(_tagged(self.pretraining)))


def choose_head(file: ModelFile | None, text: str, dim: int) -> Head:
    """Make the head `NAME:option=value`. The run's own head keeps what it was set to and has learned."""
    name, options = split_options(text)
    own = split_options(saved_config(file).model.head)[0] if file else ""
    has_moved = Path(name).name == Path(own).name and not Path(own).exists()
    if file and (absolute_plugin(name) == own or has_moved):
        return trained_head(file, dim, options)
    if name == "tpn" and not (file and file.architecture.sigma):
        log.info("The encoder has not learned a σ, and with a fixed one tpn is label_propagation.")
        name = "label_propagation"
    with seeded(1, "head"):
        other = load_head(name, options).prepare(dim)
    with seeded(0, "head"):
        head = load_head(name, options).prepare(dim)
    if not all(map(torch.equal, head.parameters(), other.parameters())):
        remedy = "as the `head` of tpn.train" if name.startswith(OBJECT) else f"with `model.head={name}`"
        raise InputError(
            f"The head {head_title(name)} has weights that no run has trained as it is set; train it {remedy}."
        )
    return head.eval()


def new_classes(store: Store, split: str, seen: dict[str, Seen], is_own: bool) -> tuple[Store, Pool, list[str]]:
    """Return the split, or all of other data that has none, and the classes left out as `seen`."""
    is_split = is_own or has_class_split(store)
    if split == "val" and not is_split:
        raise InputError(f"{store.name} has no validation classes: all of it is the test. Tune on data that has some.")
    pools = split_by_class(store) if is_split else {split: all_classes(store)}
    store, pools = with_benchmark_turns(store, pools)
    pool = pools[split]
    if "train" in seen:
        if not (is_own or (telling_names(store) and seen["train"].class_names)):
            log.info("Classes are numbered, not named, so only their images can show whether the run trained on them.")
        pool = seen["train"].remove_from(store, pool, "trained")
    if "val" in seen and split == "test":
        pool = seen["val"].remove_from(store, pool, "was validated")
    return store, without_copies(store, pool), [name for name in pools[split].classes if name not in pool.classes]


def _source(config: EvalConfig, run: str | None) -> EncoderSource | None:
    """Return None for data that is features already."""
    if config.data and is_feature_file(config.data):
        if run or config.encoder:
            raise InputError(f"{config.data} holds features, which need no encoder; leave out `run` and `encoder`.")
        return None
    if config.encoder:
        return EncoderSource(config.encoder, config.size).as_it_is()
    path = run or from_main(newest_run)
    saved_config(file := from_main(lambda: ModelFile.read(path, config.data)))
    return EncoderSource(file, config.size)


def _own_data(data: str) -> str:
    if not data:
        raise InputError("The encoder does not say what data it is for; name that with `data`.")
    if Path(data).is_absolute() and not Path(data).exists():
        raise InputError(f"The run's data is no longer at {data}; say where it is with `data`.")
    return data


def _head_names(asked: list[str], own: str) -> list[str]:
    """`all` is the plainest head first, for the others to be measured against, and then the rest with the run's own."""
    everything = [*sorted(shipped_names(HEADS), key=lambda name: name != "prototypes"), split_options(own)[0]]
    names = [name for each in asked or everything[-1:] for name in (everything if each == "all" else [each])]
    return list({absolute_plugin(name): name for name in names}.values())


def head_title(name: str) -> str:
    return (
        name.removeprefix(OBJECT) if name.startswith(OBJECT) else Path(name).name if Path(name).is_absolute() else name
    )


def _tagged(pretraining: str) -> str:
    """Return the name of the outside weights with their tag, which timm's short names leave out."""
    if not pretraining or "." in pretraining or ":" in pretraining:
        return pretraining
    import timm

    return f"{pretraining}.{timm.get_pretrained_cfg_value(pretraining, 'tag')}"
