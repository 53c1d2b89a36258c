from pathlib import Path

import pytest

from tests.helpers import pattern_images, save_image

NAMES = ["=1+1", "<b>x", '\'-é, "q"', "01"]


@pytest.fixture
def truth():
    """Makes `known/CLASS/` with two examples each, and a lopsided `pool/`. Gives each pool file's class."""
    images, labels = pattern_images(4, each=14, seed=7)
    truth = {}
    for place, (image, label) in enumerate(zip(images, labels, strict=True)):
        if place % 14 < 2:
            save_image(Path("known", NAMES[label], f"{place}.png"), image)
        elif place % 14 < 14 - 3 * label:
            name = ["=cmd;@x", "<img src=x onerror=alert(1)>", "plain", "deep/é #?%"][place % 4]
            truth[save_image(Path("pool", f"{name}{place}.png").resolve(), image)] = NAMES[label]
    return truth
