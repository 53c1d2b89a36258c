import os
from pathlib import Path

import pytest
import torch

from tests.helpers import save_arrays
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import train


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TPN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def test_data():
    if "TPN_TEST_DATA" not in os.environ:
        pytest.skip("TPN_TEST_DATA does not name the folder of reference data")
    return Path(os.environ["TPN_TEST_DATA"])


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def patterns(tmp_path_factory):
    """Thirty easy classes of twelve images, with no split."""
    return save_arrays(tmp_path_factory.mktemp("data") / "patterns.npz", classes=30)


@pytest.fixture(scope="session")
def quick(patterns):
    """Settings for a run of a second or so."""
    return {
        "data": patterns,
        "way": 3,
        "shot": 2,
        "query": 4,
        "steps": 12,
        "validate_every": 4,
        "validation_episodes": 20,
    }


@pytest.fixture(scope="session")
def run(quick, tmp_path_factory):
    """A finished run on `patterns`."""
    return train(make_plan("small", quick | {"steps": 40, "validate_every": 40}), tmp_path_factory.mktemp("run")).folder


@pytest.fixture
def local():
    """A tiny ViT with random weights, in a folder that says that they are ImageNet's."""
    import timm  # which takes seconds
    from timm.models._hub import save_for_hf

    arguments = {"embed_dim": 24, "depth": 1, "img_size": 32}
    model = timm.create_model("vit_tiny_patch16_224", **arguments)
    model.pretrained_cfg["input_size"] = (3, 32, 32)
    save_for_hf(model, "tiny-in1k", model_args=arguments, safe_serialization=True)
    return "local-dir:tiny-in1k"
