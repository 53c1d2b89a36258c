"""The state that a run resumes from. The one before is kept too, in case the newest is damaged."""

import io
import logging
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from episodes.errors import InputError
from episodes.files import replacing
from tpn.runner.folder import CHECKPOINT, EARLIER_CHECKPOINT, MODEL

log = logging.getLogger(__name__)

FORMAT = 2


def write_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    content = io.BytesIO()  # so that a full disk is an OSError
    torch.save({"format": FORMAT} | state, content)
    with replacing(folder / CHECKPOINT) as partial:
        partial.write_bytes(content.getbuffer())
        if _is_whole(folder / CHECKPOINT):
            (folder / CHECKPOINT).replace(folder / EARLIER_CHECKPOINT)


def read_checkpoint(folder: Path) -> dict[str, Any] | None:
    """None if the run has not saved one yet."""
    paths = [folder / name for name in (CHECKPOINT, EARLIER_CHECKPOINT) if (folder / name).exists()]
    if not paths:
        if (folder / MODEL).exists():  # a run saves a checkpoint before its first step, so these were deleted
            raise InputError(f"{folder} has a model but no {CHECKPOINT} to go on from; choose another `out`.")
        return None
    damaged = InputError(f"{paths[0]} is damaged; restore it from a copy, or start again with another `out`.")
    if not (path := next(filter(_is_whole, paths), None)):
        raise damaged
    if path != paths[0]:
        log.warning("%s is damaged, so the run goes on from the one before.", paths[0])
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        raise damaged from error
    if state["format"] > FORMAT:
        raise InputError(f"{path} was written by a newer tpn; upgrade tpn to resume it.")
    return state


def _is_whole(path: Path) -> bool:
    """torch.load does not check the sums."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (FileNotFoundError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        return False
