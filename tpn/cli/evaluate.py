"""`tpn-eval`."""

from collections.abc import Sequence
from dataclasses import asdict

from episodes.errors import InputError
from tpn.cli.command import command, given_flags, listed, make_parser, report
from tpn.cli.process import computing, is_main
from tpn.fewshot.config import HEADS, EvalConfig
from tpn.plugins import shipped_names


@command("tpn-eval")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser("tpn-eval", EvalConfig, arguments, skip={"run", "heads", "shots"})
    parser.epilog = f"Heads: {', '.join(shipped_names(HEADS))}. Several runs, heads or shots give a table and a figure."
    parser.add_argument("--run", nargs="+", help="Runs' folders or model files. By default the newest under runs/.")
    parser.add_argument("--out", help="A folder for the table, the figure, the episodes and each one's accuracy.")
    parser.add_argument("--shot", nargs="+", help="Labelled images of each class: one count, or several as in 1,5.")
    parser.add_argument("--head", nargs="+", help="Names, .py files or all; set options as in tim:lr=0.001.")
    flags = given_flags(parser, arguments)
    device, as_json = flags.pop("device", None), flags.pop("json", False)
    out, heads = flags.pop("out", None), listed(flags, "head")
    shots = [_count(shot) for shot in listed(flags, "shot")]
    config = EvalConfig(heads=heads, shots=shots, **{name: value for name, value in flags.items() if value is not None})

    from tpn.fewshot.evaluate import evaluate
    from tpn.fewshot.report import check_unused
    from tpn.runner.folder import new_folder

    folder = check_unused(out) if out else None
    with computing():
        result = evaluate(config, device)
    if not is_main():
        return
    figures = {name: value for name, value in vars(result).items() if name not in ("accuracies", "drawn", "shape")}
    figures |= asdict(result.shape) | {"scores": [asdict(score) for score in result.scores]}
    if not folder and len(result.scores) == 1:
        report(as_json, figures, str(result))
        return
    result.save(folder := folder or new_folder("heads"))
    report(as_json, figures | {"comparison": folder}, f"{result}\n\nThe tables, figure and episodes are in {folder}.")


def _count(shot: str) -> int:
    try:
        return int(shot)
    except ValueError:
        raise InputError(f"--shot takes whole numbers, such as 5 or 1,5, not {shot}.") from None
