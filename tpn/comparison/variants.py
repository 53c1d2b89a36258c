"""What is compared, and the checks that the comparison is fair. Imports no torch."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from episodes.errors import InputError, some_of
from tpn.plugins import shipped_names, split_options
from tpn.recipes import Settings, flatten, merge, nested, read_recipe, read_value, shipped_recipes
from tpn.runner.config import RunConfig
from tpn.runner.folder import earlier_recipe

log = logging.getLogger(__name__)

SWEEP_FORM = re.compile(r"([\w.]+)=(.*)")


class AnyPlan(Protocol):
    @property
    def config(self) -> RunConfig: ...
    @property
    def recipe(self) -> str: ...


TrackPlan = TypeVar("TrackPlan", bound=AnyPlan)


@dataclass(frozen=True, eq=False)
class Variant(Generic[TrackPlan]):
    title: str
    own: Settings
    """What it sets for itself."""
    plans: list[TrackPlan]
    """One for each seed."""
    protocol: str
    """The name of its recipe."""
    settings: Settings
    """All that has an effect on it, under the names of the flags."""

    def place(self, plan: TrackPlan) -> Path:
        return _place(self.title, plan.config.seed)


def read_variants(names: list[str], track: str, package: str, key: str) -> dict[str, Settings]:
    """Return each variant's settings by its title.

    A name is a value for `key`, from `package` or a `.py` file; a sweep, as in `options.alpha=1,2`; or a file from
    titles to settings, which may be one of the track's shipped ones. Commas also part names.
    """
    variants: dict[str, Settings] = {}
    plugins, shipped = shipped_names(package), shipped_recipes(f"{track}/compare")
    for name in [part for each in names for part in ([each] if SWEEP_FORM.match(each) else each.split(",")) if part]:
        plugin = split_options(name)[0]
        if name in shipped or (Path(name).is_file() and not name.endswith(".py") and name not in plugins):
            more = {str(title): settings or {} for title, settings in read_recipe(f"{track}/compare", name).items()}
        elif sweep := SWEEP_FORM.match(name):
            more = {f"{sweep[1]}={each}": nested(sweep[1], read_value(each)) for each in sweep[2].split(",") if each}
        elif plugin in plugins or plugin.endswith(".py"):
            more = {Path(plugin).stem + name.removeprefix(plugin): nested(key, name)}
        else:
            raise InputError(
                f"There is no {name} to compare; give a setting's values, as in steps=100,200, a YAML file, "
                f"or some of {', '.join([*plugins, *shipped])}."
            )
        if twice := [title for title in more if variants.get(title, more[title]) != more[title]]:
            raise InputError(f"Two things to compare are called {twice[0]}; rename one.")
        variants |= more
    if not variants or not all(isinstance(settings, dict) for settings in variants.values()):
        raise InputError("A comparison gives each variant a title and its settings, as in 'short: {steps: 100}'.")
    return variants


def plan_seeds(
    variants: dict[str, Settings],
    seeds: int,
    recipe: str | None,
    overrides: Settings,
    make_plan: Callable[[str | None, Settings], TrackPlan],
    resumed: Path | None,
) -> dict[str, list[TrackPlan]]:
    """A variant's settings win over `overrides`, and those over `recipe`. Seeds count up from that of `overrides`.

    If an earlier version began the `resumed` comparison, each variant keeps the recipe that it had then.
    """
    if seeds < 1:
        raise InputError(f"`seeds` must be at least 1, not {seeds}.")
    if any("seed" in settings for settings in variants.values()):
        raise InputError("All variants run on the same seeds; set those with `seed` and `seeds`.")
    if len({_place(title, 0) for title in variants} - {_place("", 0)}) < len(variants):
        raise InputError("Two variants' titles differ only in case or punctuation; give each a distinct one.")
    first = overrides.get("seed") or 0
    earlier = {title: earlier_recipe(resumed and resumed / _place(title, first)) for title in variants}
    if any(earlier.values()) and (new := [title for title, saved in earlier.items() if not saved]):
        log.warning("Left out %s: version 0.1 began %s, and the recipes have changed since.", some_of(new), resumed)
        variants = {title: settings for title, settings in variants.items() if earlier[title]}
    return {
        title: [
            make_plan(earlier[title] or recipe, merge(overrides, settings) | {"seed": seed})
            for seed in range(first, first + seeds)
        ]
        for title, settings in variants.items()
    }


def check_distinct(variants: list[Variant[TrackPlan]]) -> None:
    for place, variant in enumerate(variants):
        if same := next((other for other in variants[:place] if other.settings == variant.settings), None):
            raise InputError(
                f"'{same.title}' and '{variant.title}' would be the same run under the recipe {variant.protocol}; "
                "leave one out, or give a `config` in which their difference has an effect."
            )


def check_protocol(variants: list[Variant[TrackPlan]], given: dict[str, Settings]) -> None:
    """Refuse variants on the same data whose recipes have `given` them other networks, budgets or optimisers."""
    for first, variant in _with_firsts(variants):
        one, other = (flatten(given[each.title]) for each in (first, variant))
        for key in flatten(first.own).keys() & flatten(variant.own).keys():
            one[key] = other[key] = None
        if variant.settings["format"] > 1 and (keys := [key for key in one | other if one.get(key) != other.get(key)]):
            names = dict.fromkeys([first.protocol, variant.protocol])
            remedy = f"give `config` one protocol for both, such as {' or '.join(names)}"
            remedy = remedy if len(names) > 1 else "if that is meant, set it for each variant in a file for `compare`"
            raise InputError(f"'{first.title}' and '{variant.title}' would differ in {some_of(keys)}; {remedy}.")


def check_same_test(variants: list[Variant[TrackPlan]], test: Callable[[TrackPlan], object]) -> None:
    """Refuse variants on the same data for which `test` differs, as it does if one's encoder has seen some of it."""
    for first, variant in _with_firsts(variants):
        if test(first.plans[0]) != test(variant.plans[0]):
            raise InputError(
                f"'{first.title}' and '{variant.title}' would be tested on different images; "
                "use `data` that neither's encoder has been trained on."
            )


def swept_setting(variants: list[Variant[TrackPlan]]) -> str | None:
    """Return the setting that the variants differ in, if there is just one and its values are numbers."""
    each = [variant.settings for variant in variants]
    keys = {key for settings in each for key in settings if any(other.get(key) != settings[key] for other in each)}
    if "labels" in keys:
        keys -= {"labelled_batch", "steps"} if each[0].get("labelled_passes") else {"labelled_batch"}  # They follow it.
    is_sweep = len(keys) == 1 and all(type(settings.get(*keys)) in (int, float) for settings in each)
    return keys.pop() if is_sweep else None


def _with_firsts(variants: list[Variant[TrackPlan]]) -> list[tuple[Variant[TrackPlan], Variant[TrackPlan]]]:
    """Pair each variant with the first one on the same data."""
    firsts: dict[str, Variant[TrackPlan]] = {}
    return [(firsts.setdefault(variant.settings["data"], variant), variant) for variant in variants]


def _place(title: str, seed: int) -> Path:
    return Path(re.sub(r"[^\w=.-]+", "-", title).strip("-.").lower(), f"seed-{seed}")
