"""The cards in `data_prep/`: what only a public data set's makers know about it."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from episodes.files import shipped_folder
from episodes.store import Store


@dataclass(frozen=True)
class Download:
    file: str
    urls: list[str]
    """Mirrors, in the order to try them."""
    md5: str | None = None
    """Only where the makers publish one."""


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    source: str
    licence: str
    layout: str
    """The reader of its downloads."""
    mirror: bool
    """Whether an image's mirror image is of the same class."""
    images: dict[str, int]
    """By split."""
    classes: dict[str, list[str]]
    """By split if it is split by class, else under `all`."""
    downloads: list[Download] = field(default_factory=list)
    files_of: str | None = None
    """The card whose downloads it shares."""
    ilsvrc_lists: list[Download] = field(default_factory=list)
    """The tables that pick its images out of ILSVRC-2012."""
    words: dict[str, list[str]] = field(default_factory=dict)
    """Other names of `classes`, in the same order."""
    quarter_turns: bool = False
    """Whether the few-shot benchmark counts each quarter turn of a class as a class."""

    @property
    def class_names(self) -> set[str]:
        return set().union(*self.classes.values())

    @property
    def split_by_class(self) -> bool:
        return "all" not in self.classes


@cache
def all_cards() -> dict[str, Card]:
    cards = {}
    for path in sorted(shipped_folder(Path(__file__).parent, "data_prep").glob("*.yaml")):
        facts = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        files = {key: [Download(**entry) for entry in facts.get(key, [])] for key in ("downloads", "ilsvrc_lists")}
        cards[path.stem] = Card(path.stem, **facts | files)
    return cards


def card_named(name: str) -> Card | None:
    """Whatever its case, hyphens and underscores."""
    return next((card for card in all_cards().values() if _plain(card.name) == _plain(name)), None)


def cards_for(store: Store) -> list[Card]:
    """The cards with exactly the store's classes, the one that it is named for first.

    Many data sets have the ten digits as classes, so for those the count of images must match too.
    """
    names, named = set(store.class_names), card_named(store.name)
    digits = all(name.isdigit() for name in names)
    cards = [card for card in all_cards().values() if card.class_names == names]
    cards = [card for card in cards if not digits or sum(card.images.values()) == len(store.labels)]
    return sorted(cards, key=lambda card: card is not named)


def card_for(store: Store) -> Card | None:
    return next(iter(cards_for(store)), None)


def mirrors(store: Store, asked: bool | None) -> bool:
    """Whether to mirror images in augmentation: as asked, else only where a card says that it keeps the class."""
    return any(card.mirror for card in cards_for(store)) if asked is None else asked


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
