"""Several methods or settings over several seeds, in one folder that can be resumed."""

import re
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from episodes.errors import InputError
from episodes.files import replacing
from episodes.store import Store
from tpn.flat.config import method_names
from tpn.flat.plan import FlatPlan, make_plan
from tpn.flat.report import draw_comparison, table
from tpn.flat.train import FlatResult, make_method, train
from tpn.processes import from_main, world
from tpn.recipes import Settings, merge, read_recipe, shipped_recipes
from tpn.runner.device import pick_device
from tpn.runner.folder import check_out, new_folder

TABLE, FIGURE = "comparison.md", "comparison.png"


class Variant(NamedTuple):
    title: str
    plan: FlatPlan
    place: Path
    """Inside the comparison's folder."""


@dataclass(frozen=True)
class Comparison:
    folder: Path
    results: dict[str, list[FlatResult]]
    """By variant, one for each seed."""
    finished: bool


def read_variants(names: list[str]) -> dict[str, Settings]:
    """Each name is a method, or a comparison: shipped or a YAML file, from each variant's title to its settings."""
    variants: dict[str, Settings] = {}
    shipped = shipped_recipes("flat/compare")
    for name in names:
        if name in method_names() or name.endswith(".py"):
            more = {Path(name).stem: {"method": name}}
        elif name in shipped or Path(name).is_file():
            more = {str(title): settings or {} for title, settings in read_recipe("flat/compare", name).items()}
        else:
            raise InputError(
                f"There is no {name} to compare; give methods ({', '.join(method_names())}), "
                f"a comparison ({', '.join(shipped)}) or a YAML file."
            )
        if twice := [title for title in more if variants.get(title, more[title]) != more[title]]:
            raise InputError(f"Two things to compare are called {twice[0]}; rename one.")
        variants |= more
    if not variants or not all(isinstance(settings, dict) for settings in variants.values()):
        raise InputError("A comparison gives each variant a title and its settings, as in 'plain: {method: dcc}'.")
    return variants


def plan_comparison(
    variants: dict[str, Settings], seeds: int, recipe: str | None, overrides: Settings
) -> list[Variant]:
    """A variant's settings win over `overrides`, and those over `recipe`. Seeds count up from that of `overrides`."""
    if seeds < 1:
        raise InputError(f"`seeds` must be at least 1, not {seeds}.")
    folders = {title: re.sub(r"[^\w=.-]+", "-", title).strip("-.").lower() for title in variants}
    if len(set(folders.values()) - {""}) < len(folders):
        raise InputError("Two variants' titles differ only in case or punctuation; give each a distinct one.")
    first, runs, stores = overrides.get("seed") or 0, [], dict[Path, Store]()
    for seed in range(first, first + seeds):
        for title, settings in variants.items():
            plan = make_plan(recipe, merge(overrides, settings) | {"seed": seed})
            make_method(plan)  # which checks its options
            # Equal stores become one object, of which a GPU holds one copy.
            store = stores.setdefault(plan.data.store.folder, plan.data.store)
            extra = plan.data.extra and stores.setdefault(plan.data.extra.folder, plan.data.extra)
            plan = replace(plan, data=replace(plan.data, store=store, extra=extra))
            runs.append(Variant(title, plan, Path(folders[title], f"seed-{seed}")))
    return runs


def compare(
    runs: list[Variant],
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Comparison:
    pick_device(device)
    folder = from_main(lambda: _free_folder(runs, out, resume))
    results: dict[str, list[FlatResult]] = {run.title: [] for run in runs}
    for title, plan, place in runs:
        results[title].append(train(plan, folder / place, resume, device, stop))
        if not results[title][-1].outcome.finished:
            return Comparison(folder, results, finished=False)
    if world.is_main:
        with replacing(folder / TABLE) as partial:
            partial.write_text(table(results) + "\n", "utf-8")
        draw_comparison(results, folder / FIGURE)
    return Comparison(folder, results, finished=True)


def _free_folder(runs: list[Variant], out: Path | None, resume: bool) -> Path:
    for run in runs:
        check_out(out and out / run.place, resume)
    if out and not resume and (out / TABLE).exists():
        raise InputError(f"{out} already holds a comparison; choose another `out`, or add `resume` to extend it.")
    return out or new_folder("comparison")
