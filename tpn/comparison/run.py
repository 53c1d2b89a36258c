"""Training a comparison's runs, in one folder that can be resumed."""

from collections.abc import Callable
from pathlib import Path

from episodes.errors import InputError
from tpn.comparison.figures import draw_curves, draw_sweep
from tpn.comparison.results import CURVES, SWEEP, TABLE, Comparison, Row, Trial
from tpn.comparison.variants import Plan, Variant, swept_setting
from tpn.processes import from_main, world
from tpn.runner.folder import check_out, new_folder


def run_comparison(
    variants: list[Variant[Plan]],
    train: Callable[[Plan, Path], Trial | None],
    measure: str,
    setting: str,
    out: Path | None,
    resume: bool,
) -> Comparison:
    """Train every variant on one seed before any on the next. `train` returns None if it was stopped.

    `measure` is `error` or `accuracy`, and `setting` describes the task for the caption.
    """
    folder = from_main(lambda: _free_folder(variants, out, resume))
    rows = [Row(variant.title, variant.protocol, variant.settings, []) for variant in variants]
    for plans in zip(*(variant.plans for variant in variants), strict=True):
        for variant, row, plan in zip(variants, rows, plans, strict=True):
            if not (trial := train(plan, folder / variant.place(plan))):
                return Comparison(folder, rows, measure, setting, finished=False)
            row.trials.append(trial)
    done = Comparison(folder, rows, measure, setting, finished=True, swept=swept_setting(variants))
    if world.is_main:
        done.table.save(folder / TABLE)
        draw_curves(done, folder / CURVES)
        (folder / SWEEP).unlink(missing_ok=True)
        if done.swept:
            draw_sweep(done, done.swept, folder / SWEEP)
    return done


def _free_folder(variants: list[Variant[Plan]], out: Path | None, resume: bool) -> Path:
    for variant in variants:
        for plan in variant.plans:
            check_out(out and out / variant.place(plan), resume)
    if out and not resume and any(out.glob(f"{TABLE}.*")):
        raise InputError(f"{out} already holds a comparison; choose another `out`, or add `resume` to extend it.")
    return out or new_folder("comparison")
