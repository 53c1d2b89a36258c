"""A trained few-shot model with its settings, and its file."""

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from episodes.errors import InputError
from tpn.encoders.model_file import FEWSHOT, ModelFile, write_model
from tpn.fewshot.config import TrainConfig
from tpn.fewshot.head import Head
from tpn.fewshot.model import FewShotModel, own_head
from tpn.plugins import split_options
from tpn.recipes import Settings, build
from tpn.runner.folder import MODEL, RUNS

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trained:
    model: FewShotModel
    config: TrainConfig
    fingerprint: str
    """That of the store that it trained on."""

    def save(self, path: Path) -> None:
        about = {"config": asdict(self.config), "fingerprint": self.fingerprint}
        write_model(
            path,
            FEWSHOT,
            self.model,
            self.model.encoder,
            about | {"plugins": split_options(self.config.model.head)[:1]},
        )

    @classmethod
    def load(cls, run: str | Path) -> "Trained":
        """Load a run's folder or its model file, on the CPU and in evaluation mode.

        Example:
            >>> model = Trained.load("runs/glyphs").model
            >>> scores = model.head(model(support), one_hot, model(queries))
        """
        file = ModelFile.read(run)
        config, encoder = saved_config(file), file.encoder()
        return cls(FewShotModel(encoder, trained_head(file, encoder.dim)).eval(), config, file.about["fingerprint"])


@lru_cache(maxsize=1)
def saved_config(file: ModelFile) -> TrainConfig:
    if file.about["track"] != FEWSHOT:
        raise InputError(
            f"{file.path} is not a few-shot model; name one that tpn-train made, or give this as `encoder`."
        )
    return build(TrainConfig, file.about["config"])


def trained_head(file: ModelFile, dim: int, options: Settings | None = None) -> Head:
    """Return the run's head with what it has learned, and `options` in place of its own."""
    head, weights = own_head(saved_config(file).model, options).prepare(dim), file.weights(r"head\.")
    if options and any(weights.get(name, each).shape != each.shape for name, each in head.state_dict().items()):
        raise InputError(f"Setting {', '.join(options)} changes the shape of what the head has learned; train it so.")
    file.fill(
        head, {name: each for name, each in weights.items() if name != "alpha_logit" or "alpha" not in (options or {})}
    )
    return head.eval()


def newest_run() -> Path:
    for path in sorted(RUNS.glob(f"**/{MODEL}"), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with suppress(InputError):  # another program's model
            if ModelFile.read(path).about["track"] == FEWSHOT:
                log.info("Using the newest run, %s.", path.parent)
                return path.parent
    raise InputError(
        f"There is no trained few-shot run under {RUNS}/; run tpn-train first, or give `run` or `encoder`."
    )
