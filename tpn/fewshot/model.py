"""A few-shot model: an encoder and a head."""

from torch import Tensor, nn

from tpn.encoders.encoder import Encoder
from tpn.encoders.features import Features
from tpn.fewshot.config import ModelConfig
from tpn.fewshot.head import GraphHead, Head, load_head
from tpn.plugins import split_options
from tpn.recipes import Settings


class FewShotModel(nn.Module):
    """Calling it turns images in 0..255 into features, one by one. Its `head` then scores each episode."""

    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, images: Tensor) -> Features:
        return self.encoder.features(images)


def own_head(config: ModelConfig, options: Settings | None = None) -> Head:
    """Return the head that `config` trains, with `options` over its own. Call its `prepare` next."""
    name, given = split_options(config.head)
    head = load_head(name, given | (options or {}))
    if isinstance(head, GraphHead):
        head = load_head(name, {"neighbours": config.neighbours, "alpha": config.alpha} | given | (options or {}))
        if config.learn_alpha and "alpha" not in (options or {}) and isinstance(head, GraphHead):
            head.learn_alpha()
    return head
