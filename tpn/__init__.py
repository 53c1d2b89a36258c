"""Classify images from very few labels.

    >>> tpn.Classifier().fit("examples/", unlabelled="photos/").predict("new.jpg")
    >>> print(tpn.evaluate(tpn.train("glyphs", way=5, shot=5)))

Each name is imported when it is first used, so importing `tpn` does not wait for PyTorch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from episodes.errors import InputError
    from tpn.api import embed, evaluate, train
    from tpn.encoders.source import load_encoder
    from tpn.fewshot.head import Head
    from tpn.flat.method import Method, Terms
    from tpn.predict.classifier import Classifier, load
    from tpn.predict.estimator import LabelPropagation
    from tpn.predict.inputs import image_files
    from tpn.predict.label import label_images
    from tpn.predict.session import Session

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "Head",
    "InputError",
    "LabelPropagation",
    "Method",
    "Session",
    "Terms",
    "embed",
    "evaluate",
    "image_files",
    "label_images",
    "load",
    "load_encoder",
    "train",
]

_MODULES = {
    "episodes.errors": ["InputError"],
    "tpn.api": ["embed", "evaluate", "train"],
    "tpn.encoders.source": ["load_encoder"],
    "tpn.fewshot.head": ["Head"],
    "tpn.flat.method": ["Method", "Terms"],
    "tpn.predict.classifier": ["Classifier", "load"],
    "tpn.predict.estimator": ["LabelPropagation"],
    "tpn.predict.inputs": ["image_files"],
    "tpn.predict.label": ["label_images"],
    "tpn.predict.session": ["Session"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'tpn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
