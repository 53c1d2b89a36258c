import pytest
import timm
from timm.models._hub import save_for_hf


@pytest.fixture
def local():
    """A tiny ViT with random weights, in a folder that says that they are ImageNet's."""
    arguments = {"embed_dim": 24, "depth": 1, "img_size": 32}
    model = timm.create_model("vit_tiny_patch16_224", **arguments)
    model.pretrained_cfg["input_size"] = (3, 32, 32)
    save_for_hf(model, "tiny-in1k", model_args=arguments, safe_serialization=True)
    return "local-dir:tiny-in1k"
