"""Comparing flat methods and their settings."""

import math
import threading
from dataclasses import asdict, replace
from pathlib import Path

from episodes.cards import card_for
from episodes.store import Store
from tpn.comparison.results import Comparison, Trial
from tpn.comparison.run import run_comparison
from tpn.comparison.variants import Variant, check_distinct, check_protocol, check_same_test, plan_seeds, read_variants
from tpn.encoders.config import BUILT_IN
from tpn.flat.config import METHODS, FlatConfig
from tpn.flat.plan import FlatPlan, make_plan
from tpn.flat.train import make_method, train
from tpn.recipes import Settings, flatten, recipe_name, resolve
from tpn.runner.device import pick_device

# A protocol may set these for each method, whose own paper says what views, ramp or averaged teacher it needs.
OF_THE_METHOD = ("method", "options", "weak", "strong", "ramp", "survey", "hints", "smoothing", "average")
WITH_DROPOUT = ("small_cnn", "cnn13")


def plan_comparison(
    names: list[str], seeds: int, recipe: str | None, overrides: Settings, resumed: Path | None = None
) -> list[Variant[FlatPlan]]:
    """Plan each of `names`, or with none the one run that `overrides` describe, and refuse what would be unfair."""
    asked = read_variants(names, "flat", METHODS, "method") if names else {}
    asked = asked or {Path(make_plan(recipe, overrides).config.method).stem: {}}
    stores: dict[Path, Store] = {}

    def plan_sharing_stores(recipe: str | None, settings: Settings) -> FlatPlan:
        """Equal stores become one object, of which a GPU holds one copy."""
        data = (plan := make_plan(recipe, settings)).data
        store, extra = (each and stores.setdefault(each.folder, each) for each in (data.store, data.extra))
        return replace(plan, data=replace(data, store=store or data.store, extra=extra))

    variants, given = [], {}
    for title, plans in plan_seeds(asked, seeds, recipe, overrides, plan_sharing_stores, resumed).items():
        first, card = plans[0], card_for(plans[0].data.store)
        shared = overrides | {"method": (overrides | asked[title]).get("method", first.config.method)}
        protocol = Path(recipe_name("flat", first.recipe, shared)).name
        variants.append(Variant(title, asked[title], plans, protocol, _effective(first)))
        given[title] = resolve("flat", first.recipe, shared, card=card.name if card else None) | dict.fromkeys(
            OF_THE_METHOD
        )
    check_protocol(variants, given)
    check_same_test(variants, lambda plan: len(plan.data.test))
    check_distinct(variants)
    return variants


def compare(
    variants: list[Variant[FlatPlan]],
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Comparison:
    def trial(plan: FlatPlan, folder: Path) -> Trial | None:
        result = train(plan, folder, resume, device, stop)
        if result.error is None:
            return None
        validation = 100 - result.outcome.kept.get("val_accuracy", math.nan)
        task = f"{plan.data.store.name} with {len(plan.data.labelled)} labels"
        network = ", ".join(filter(None, [_network(plan.config), result.origin]))
        return Trial(result.outcome, task, network, result.error, validation, result.worst_class_error)

    pick_device(device)
    return run_comparison(variants, trial, "error", out, resume)


def _effective(plan: FlatPlan) -> Settings:
    settings = flatten(asdict(replace(plan.config, options=make_method(plan).options)))
    if plan.config.encoder_name not in WITH_DROPOUT:
        del settings["network.dropout"]
    if plan.config.encoder_name != "fast":
        del settings["network.width"], settings["network.growth"]
    if plan.config.encoder:
        del settings["network.name"]
    if plan.config.encoder_name not in BUILT_IN:
        del settings["network.standardise"]
    if (views := plan.config.cached_views) is not None:
        unused = ("weak.",) if views else ("weak.", "strong.")
        settings = {key: value for key, value in settings.items() if not key.startswith(unused)}
    return settings | {"labels": len(plan.data.labelled)}


def _network(config: FlatConfig) -> str:
    if config.encoder_name == "fast":
        return f"fast, width {config.network.width}"
    return Path(config.encoder_name).name + ", fine-tuned" * bool(config.finetune)
