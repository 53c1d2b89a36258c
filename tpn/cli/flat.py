"""`python -m tpn.flat`."""

from collections.abc import Sequence

from episodes.errors import InputError
from tpn.cli.command import command, given_flags, listed, report
from tpn.cli.training import RunFlags, report_stop, take_run_flags, training, training_parser
from tpn.flat.config import FlatConfig, method_names
from tpn.recipes import Settings


@command("tpn.flat")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = training_parser("python -m tpn.flat", FlatConfig, arguments)
    parser.epilog = f"Methods: {', '.join(method_names())}."
    parser.add_argument("--compare", nargs="+", help="Methods, or a comparison's name or file, to run side by side.")
    parser.add_argument("--seeds", type=int, default=3, help="How many seeds --compare runs, counting from --seed.")
    flags = given_flags(parser, arguments)
    run = take_run_flags(flags)
    if "compare" in flags:
        _compare(listed(flags, "compare"), flags.pop("seeds", 3), run, flags)
    elif "seeds" in flags:
        raise InputError("--seeds goes with --compare; a single run takes --seed.")
    else:
        _train(run, flags)


def _train(run: RunFlags, overrides: Settings) -> None:
    from tpn.flat.plan import make_plan

    plan = make_plan(run.recipe_or_saved(), overrides)

    from tpn.flat.train import train

    with training() as stop:
        result = train(plan, run.out, run.resume, run.device, stop)
    folder = result.outcome.folder
    figures = {
        "error": result.error,
        "worst_class_error": result.worst_class_error,
        "method": plan.config.method,
        "labels": len(plan.data.labelled),
        "test_images": len(plan.data.test),
        "run": folder,
        "steps": result.outcome.step,
        "finished": result.outcome.finished,
    }
    if not result.outcome.finished:
        report_stop(run, figures, folder)
    report(
        run.json, figures, f"{result.error:.2f}% error on {len(plan.data.test)} test images. The run is in {folder}."
    )


def _compare(names: list[str], seeds: int, run: RunFlags, overrides: Settings) -> None:
    from tpn.flat.compare import FIGURE, compare, plan_comparison, read_variants
    from tpn.flat.report import mean_and_deviation, table

    runs = plan_comparison(read_variants(names), seeds, run.recipe, overrides)
    with training() as stop:
        done = compare(runs, run.out, run.resume, run.device, stop)
    figures: Settings = {"run": done.folder, "finished": done.finished}
    if not done.finished:
        report_stop(run, figures, done.folder)
    for title, results in done.results.items():
        errors = [result.error for result in results]
        mean, deviation = mean_and_deviation(errors)
        figures.setdefault("variants", {})[title] = {"error": mean, "deviation": deviation, "errors": errors}
    report(run.json, figures, f"{table(done.results)}\n\nThe figure is {done.folder / FIGURE}.")
