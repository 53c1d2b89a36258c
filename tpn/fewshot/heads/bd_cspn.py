"""Liu, Song and Qin, *Prototype Rectification for Few-Shot Learning*, 2020.

The queries are shifted to the support's mean. Each class takes its `Z` most confident queries beside its support, and
its prototype becomes their mean under the weights `softmax(ε · cos(x, prototype))`. The nearest by cosine wins.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from tpn.clusters import class_means, products, shifted_to_support, unit
from tpn.encoders.features import Features
from tpn.fewshot.head import Head
from tpn.plugins import Count, Weight

LOGIT_SCALE = 10  # which only training feels


@dataclass(eq=False)
class BDCSPN(Head):
    kind = "assumes equal counts"  # The shift does.
    confident: Count = 8
    """`Z`."""
    temperature: Weight = 1.0
    """`ε`. With the paper's 10, centred features give the support nearly all the weight."""

    def forward(self, support: Features, one_hot: Tensor, queries: Features) -> Tensor:
        known, unknown = shifted_to_support(support.vectors, one_hot, queries.vectors)
        z = unit(torch.cat([known, unknown], -2))
        logits = self.temperature * products(z, unit(class_means(known, one_hot)))
        asked = logits[..., support.count :, :]
        guessed = F.one_hot(asked.argmax(-1), one_hot.shape[-1]).bool()
        confidence = asked.log_softmax(-1).masked_fill(~guessed, -torch.inf)
        padded = F.pad(confidence, (0, 0, 0, self.confident + 1), value=-torch.inf)
        first_left_out = padded.topk(self.confident + 1, -2).values[..., -1:, :]
        is_taken = torch.cat([one_hot > 0, confidence > first_left_out], -2)
        weights = logits.masked_fill(~is_taken, -torch.inf).softmax(-2)
        return LOGIT_SCALE * products(z[..., support.count :, :], unit(weights.mT @ z))
