"""Training a comparison's runs, in one folder that can be resumed."""

from collections.abc import Callable
from pathlib import Path

from episodes.errors import InputError
from tpn.comparison.figures import draw_curves, draw_sweep
from tpn.comparison.results import CURVES_FIGURE, SWEEP_FIGURE, TABLE, Comparison, Trial, VariantResult
from tpn.comparison.variants import TrackPlan, Variant, swept_setting
from tpn.processes import from_main, world
from tpn.runner.folder import CONFIG, new_folder, saved_settings


def run_comparison(
    variants: list[Variant[TrackPlan]],
    train: Callable[[TrackPlan, Path], Trial | None],
    measure: str,
    out: Path | None,
    resume: bool,
) -> Comparison:
    """Train every variant on one seed before any on the next. `train` returns None if it was stopped.

    `measure` is `error` or `accuracy`.
    """
    folder = from_main(lambda: _free_folder(variants, out, resume))
    rows = [VariantResult(variant.title, variant.own, variant.protocol, variant.settings, []) for variant in variants]
    for plans in zip(*(variant.plans for variant in variants), strict=True):
        for variant, row, plan in zip(variants, rows, plans, strict=True):
            if not (trial := train(plan, folder / variant.place(plan))):
                return Comparison(folder, rows, measure, finished=False)
            row.trials.append(trial)
    done = Comparison(folder, rows, measure, finished=True, swept=swept_setting(variants))
    if world.is_main:
        done.table.save(folder / TABLE)
        draw_curves(done, folder / CURVES_FIGURE)
        (folder / SWEEP_FIGURE).unlink(missing_ok=True)
        if done.swept:
            draw_sweep(done, done.swept, folder / SWEEP_FIGURE)
    return done


def _free_folder(variants: list[Variant[TrackPlan]], out: Path | None, resume: bool) -> Path:
    for variant in variants:
        for plan in variant.plans:
            saved = saved_settings(out and out / variant.place(plan), resume)
            if saved and saved["steps"] != plan.config.steps:  # Say so now, and not after other runs have trained.
                raise InputError(
                    f"'{variant.title}' has {saved['steps']} steps in {out}, not the {plan.config.steps} that it gets "
                    f"under {variant.protocol}; give the `config` and `steps` that it had, or choose another `out`."
                )
    is_ours = out and resume and any(out.glob(f"*/seed-*/{CONFIG}"))
    if out and not is_ours and (taken := [*out.glob(f"{TABLE}.*"), *out.glob(SWEEP_FIGURE)]):
        remedy = "choose another `out`" + ("" if resume else ", or add `resume` to extend that comparison")
        raise InputError(f"{out} already holds {taken[0].name}; {remedy}.")
    return out or new_folder("comparison")
