"""`tpn-train`."""

from collections.abc import Sequence

from tpn.cli.command import command, given_flags, report
from tpn.cli.training import compare_and_report, report_stop, take_run_flags, training, training_parser
from tpn.fewshot.config import TrainConfig


@command("tpn-train")
def main(arguments: Sequence[str] | None = None) -> None:
    flags = given_flags(training_parser("tpn-train", TrainConfig, "heads", arguments), arguments)
    run = take_run_flags(flags)
    if run.seeds is not None:
        from tpn.fewshot import compare

        compare_and_report(compare, run, flags)
        return

    from tpn.fewshot.plan import make_plan

    plan = make_plan(run.recipe_or_saved("fewshot"), flags)

    from tpn.fewshot.train import train

    with training() as stop:
        outcome = train(plan, run.out, run.resume, run.device, stop)
    accuracy = outcome.kept.get("val_accuracy")
    figures = {"run": outcome.folder, "steps": outcome.step, "finished": outcome.finished, "val_accuracy": accuracy}
    if not outcome.finished:
        report_stop(run, figures, outcome.folder)
    kept = f"Kept the model of step {outcome.kept['step']}, {accuracy:.2f}% in validation"
    report(run.json, figures, f"{kept}. The run is in {outcome.folder}.")
