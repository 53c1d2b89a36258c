"""Comparing few-shot models that are each trained on their own."""

import threading
from dataclasses import asdict, fields
from pathlib import Path

from tpn.comparison.results import Comparison, Trial
from tpn.comparison.run import run_comparison
from tpn.comparison.variants import Variant, check_distinct, check_protocol, check_same_test, plan_seeds, read_variants
from tpn.encoders.source import EncoderSource
from tpn.fewshot.config import HEADS, EvalConfig
from tpn.fewshot.entrant import new_classes
from tpn.fewshot.evaluate import evaluate
from tpn.fewshot.head import GraphHead
from tpn.fewshot.model import own_head
from tpn.fewshot.plan import FOR_ANY_HEAD, FewShotPlan, make_plan
from tpn.fewshot.train import train
from tpn.plugins import split_options
from tpn.recipes import Settings, flatten
from tpn.runner.device import pick_device

TEST_EPISODES = 2000


def plan_comparison(
    names: list[str], seeds: int, recipe: str | None, overrides: Settings, resumed: Path | None = None
) -> list[Variant[FewShotPlan]]:
    """Plan each of `names`, or with none the one run that `overrides` describe, and refuse what would be unfair."""
    asked = read_variants(names, "fewshot", HEADS, "model.head") if names else {}
    asked = asked or {Path(split_options(make_plan(recipe, overrides).config.model.head)[0]).stem: {}}
    planned = plan_seeds(asked, seeds, recipe, overrides, make_plan, resumed)
    recipes = {plans[0].recipe for plans in planned.values()}
    if FOR_ANY_HEAD in recipes and len(recipes) > 1 and not recipes & {"pretrained", "small", "small-long"}:
        planned = plan_seeds(asked, seeds, FOR_ANY_HEAD, overrides, make_plan, resumed)
    variants = [
        Variant(title, asked[title], plans, Path(plans[0].recipe).name, _effective(plans[0]))
        for title, plans in planned.items()
    ]
    check_protocol(variants, {variant.title: {"their recipes": variant.protocol} for variant in variants})
    check_same_test(variants, _seen_test_classes)
    check_distinct(variants)
    return variants


def compare(
    variants: list[Variant[FewShotPlan]],
    out: Path | None = None,
    resume: bool = False,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Comparison:
    """Train each variant, and score it with its own head on episodes of its own shape. All have the same seed."""

    def trial(plan: FewShotPlan, folder: Path) -> Trial | None:
        outcome, config = train(plan, folder, resume, device, stop), plan.config
        if not outcome.finished:
            return None
        kind = {name: getattr(config, name) for name in ("data", "imbalance", "unlabelled", "distractors")}
        result = evaluate(EvalConfig(run=str(folder), episodes=TEST_EPISODES, **kind), device)
        task = result.description + (f" ({result.caveat.strip()})" if result.caveat else "")
        return Trial(outcome, task, Path(config.model.encoder).name, result.accuracy, outcome.kept["val_accuracy"])

    pick_device(device)
    return run_comparison(variants, trial, "accuracy", out, resume)


def _seen_test_classes(plan: FewShotPlan) -> list[str]:
    """Return those that are left out of the test because the encoder comes from a run that has seen them."""
    source = EncoderSource(plan.config.model.encoder, plan.config.size)
    if not (seen := source.seen):
        return []
    store = source.open_store(plan.config.data, plan.config.label_column, 1) if plan.store.turns > 1 else plan.store
    return new_classes(store, "test", seen, is_own=True)[2]  # which adds any quarter turns itself


def _effective(plan: FewShotPlan) -> Settings:
    """Return the run's settings with its head's options spelled out, and without those that the head ignores."""
    settings, head = flatten(asdict(plan.config)), own_head(plan.config.model)
    options = {f"head.{field.name}": getattr(head, field.name) for field in fields(head)}
    for name in "neighbours", "alpha":
        settings[f"model.{name}"] = options.pop(f"head.{name}", None)
    if not isinstance(head, GraphHead):
        del settings["model.learn_alpha"]
    if not head.learns_sigma:
        del settings["model.bounded_sigma"]
    return settings | options | {"model.head": split_options(plan.config.model.head)[0]}
