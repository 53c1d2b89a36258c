"""CLIP, whose vectors of images and of words can be compared, through open_clip."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from episodes.errors import InputError
from tpn.clusters import unit
from tpn.encoders.source import EncoderSource

MODEL, WEIGHTS = "ViT-B-32-quickgelu", "openai"
PROMPTS = ("a photo of a {}.", "a close-up photo of a {}.", "a blurry photo of a {}.", "a photo of the small {}.")


class Clip:
    """Loads the model when it is first needed."""

    @cached_property
    def source(self) -> EncoderSource:
        """Its encoder of images."""
        source = EncoderSource(_ImageEncoder(self._model.visual))
        source.pretraining = f"CLIP {MODEL}"
        return source

    @torch.no_grad()
    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        """Return unit vectors `[names, dim]`, each the mean over some sentences about it."""
        import open_clip

        sentences = [prompt.format(name.replace("_", " ")) for name in names for prompt in PROMPTS]
        tokens = open_clip.get_tokenizer(MODEL)(sentences)
        vectors = torch.cat([self._model.encode_text(some, normalize=True) for some in tokens.split(64)])
        return unit(vectors.view(len(names), len(PROMPTS), -1).mean(1)).numpy()

    @cached_property
    def _model(self) -> Any:
        import open_clip

        try:
            return open_clip.create_model(MODEL, WEIGHTS).eval()
        except (OSError, RuntimeError) as error:
            raise InputError(
                "Could not load CLIP from the Hugging Face Hub; connect to the internet for its first use, "
                "or give examples in place of names."
            ) from error


class _ImageEncoder(nn.Module):
    size, channels = 224, 3

    def __init__(self, visual: Any) -> None:
        super().__init__()
        self.visual = visual
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(visual.preprocess_cfg[each])[:, None, None]) for each in ("mean", "std")
        )

    def forward(self, images: Tensor) -> Tensor:
        vectors: Tensor = self.visual((images - self.mean) / self.deviation)
        return vectors
