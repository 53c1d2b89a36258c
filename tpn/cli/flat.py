"""`python -m tpn.flat`."""

from collections.abc import Sequence
from dataclasses import replace

from episodes.errors import InputError
from tpn.cli.command import command, given_flags, report
from tpn.cli.training import RunFlags, compare_and_report, report_stop, take_run_flags, training, training_parser
from tpn.flat.config import FlatConfig, method_names
from tpn.recipes import Settings

BASELINE = "supervised"


@command("tpn.flat")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = training_parser("python -m tpn.flat", FlatConfig, "methods", arguments)
    parser.epilog = f"Methods: {', '.join(method_names())}."
    parser.add_argument(
        "--baseline",
        type=bool,
        nargs="?",
        const=True,
        help="Train on the labels alone too, to show what the other images add. By default on the embedded data.",
    )
    flags = given_flags(parser, arguments)
    run, baseline = take_run_flags(flags), flags.pop("baseline", None)
    if run.seeds is None:
        _train(run, flags, baseline)
    elif baseline:
        raise InputError(f"--baseline is for a single run; add {BASELINE} to --compare.")
    else:
        from tpn.flat import compare

        compare_and_report(compare, run, flags)


def _train(run: RunFlags, overrides: Settings, baseline: bool | None) -> None:
    from tpn.flat.plan import make_plan

    plan = make_plan(run.recipe_or_saved("flat"), overrides)
    config, labels, tested = plan.config, len(plan.data.labelled), len(plan.data.test)
    baseline = config.method != BASELINE and (config.data == FlatConfig.data if baseline is None else baseline)

    from tpn.flat.train import train

    with training() as stop:
        result, alone = train(plan, run.out, run.resume, run.device, stop), None
        folder = result.outcome.folder
        if baseline and result.outcome.finished:
            plain = replace(plan, config=replace(config, method=BASELINE, options={}, neighbours=0, hints=0))
            alone = train(plain, folder / BASELINE, run.resume, run.device, stop)
    figures = {
        "error": result.error,
        "worst_class_error": result.worst_class_error,
        "supervised_error": alone and alone.error,
        "method": config.method,
        "pretraining": result.pretraining,
        "labels": labels,
        "test_images": tested,
        "run": folder,
        "steps": result.outcome.step,
        "finished": (alone or result).outcome.finished,
    }
    if not figures["finished"]:
        report_stop(run, figures, folder)
    text = f"{result.error:.2f}% error on {tested} test images"
    if alone:
        text += (
            f", given {labels} labelled images and {len(plan.data.pool) - labels} unlabelled ones. "
            f"The labelled ones alone give {alone.error:.2f}%, with the same network and steps"
        )
    if result.pretraining:
        text += f". The encoder {result.pretraining} was {result.origin}, and may have seen these images"
    report(run.json, figures, f"{text}. The run is in {folder}.")
