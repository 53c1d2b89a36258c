"""The run folder: its files, and the rule that no earlier run is overwritten."""

import importlib.util
import itertools
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from episodes.errors import InputError
from episodes.files import replacing
from tpn.recipes import Settings, build, read_recipe
from tpn.runner.config import RunConfig

RUNS = Path("runs")
CONFIG, METRICS, CHECKPOINT = "config.yaml", "metrics.jsonl", "checkpoint.pt"
MODEL, CURVES, TENSORBOARD = "model.safetensors", "curves.png", "tensorboard"
EARLIER_CHECKPOINT = "checkpoint.earlier.pt"
FILES = (CONFIG, CHECKPOINT, EARLIER_CHECKPOINT, MODEL, CURVES, METRICS)


def check_out(out: Path | None, resume: bool) -> str | None:
    """Refuse a folder that cannot take the run. Returns the config file of the run to continue, if there is one."""
    if out is None:
        if resume:
            raise InputError("`resume` needs `out`, to name the run to continue.")
        return None
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give `out` a folder.")
    if resume and (out / CONFIG).exists() and (out / METRICS).exists():
        return str(out / CONFIG)
    # A start that was killed at once leaves an empty log and nothing else.
    taken = [name for name in FILES if _has_content(out / name)]
    if taken:
        remedy = "choose another `out`" + ("" if resume else ", or add `resume` to continue that run")
        raise InputError(f"{out} already holds {taken[0]}; {remedy}.")
    return None


def saved_settings(out: Path | None, resume: bool) -> Settings:
    """Return those of the run to continue, which are none for a new one."""
    saved = check_out(out, resume)
    return read_recipe("", saved) if saved else {}


def earlier_recipe(out: Path | None) -> str | None:
    """Return the config file of a run in `out` that an earlier version began, whose shipped recipes were others."""
    saved = out and out / CONFIG
    return str(saved) if saved and saved.exists() and read_recipe("", str(saved)).get("format") == 1 else None


@contextmanager
def claim(out: Path | None, resume: bool, name: str, config: RunConfig) -> Iterator[Path]:
    """The run's folder, locked against other processes and holding `config`. Without `out`, a new one under `runs/`."""
    from tpn.processes import from_main  # with torch, which `check_out` must not wait for

    if config.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise InputError("TensorBoard is not installed; run 'pip install tensorboard', or give `tensorboard=false`.")
    with ExitStack() as held:
        yield from_main(lambda: held.enter_context(_claim(out or new_folder(name), resume, config)))


@contextmanager
def _claim(folder: Path, resume: bool, config: RunConfig) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is training in {folder}; stop it, or choose another `out`.") from None
    try:
        if saved := check_out(folder, resume):
            _check_settings(asdict(build(type(config), read_recipe("", saved))), asdict(config), folder)
        else:
            (folder / METRICS).touch()
            with replacing(folder / CONFIG) as path:
                path.write_text(yaml.safe_dump(asdict(config), sort_keys=False, allow_unicode=True), "utf-8")
        for name in FILES:
            for partial in folder.glob(f".[0-9]*.{name}"):  # of a process that was killed as it wrote
                partial.unlink()
        yield folder
    finally:
        lock.release()


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _check_settings(saved: dict[str, object], given: dict[str, object], folder: Path) -> None:
    for key, value in given.items():
        # The checkpoint knows the data by its content.
        if value != saved[key] and key not in ("tensorboard", "format", "data", "label_column"):
            if key == "mixed_precision" and saved[key] is None:  # Format 1 did not record it.
                continue
            change = f"other {key} settings" if isinstance(value, dict | list) else f"{key} {saved[key]}, not {value}"
            raise InputError(f"The run in {folder} has {change}; resume it as it was, or choose another `out`.")


def new_folder(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{name}"
    for attempt in itertools.count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder
