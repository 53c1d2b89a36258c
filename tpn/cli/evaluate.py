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
    parser = make_parser("tpn-eval", EvalConfig, arguments, skip={"heads", "shots"})
    parser.epilog = f"Heads: {', '.join(shipped_names(HEADS))}. Several heads or shots give a table and a figure."
    parser.add_argument("--shot", nargs="+", help="Labelled images of each class: one count, or several as in 1,5.")
    parser.add_argument("--head", nargs="+", help="Names, .py files or all; set options as in tim:lr=0.001.")
    flags = given_flags(parser, arguments)
    device, as_json = flags.pop("device", None), flags.pop("json", False)
    heads = [head for name in listed(flags, "head") for head in (_all_heads() if name == "all" else [name])]
    shots = [_count(shot) for shot in listed(flags, "shot")]
    config = EvalConfig(heads=heads, shots=shots, **{name: value for name, value in flags.items() if value is not None})

    from tpn.fewshot.evaluate import FIGURE, evaluate
    from tpn.fewshot.report import table
    from tpn.runner.faults import naming_memory
    from tpn.runner.folder import new_folder

    with computing(), naming_memory("--way, --shot or --query"):
        result = evaluate(config, device)
    if not is_main():
        return
    figures = asdict(result)
    figures |= figures.pop("shape")
    if len(result.scores) == 1:
        interval = f" ± {result.ci95:.2f}" if result.episodes > 1 else ""
        report(as_json, figures, f"{result.accuracy:.2f}%{interval} over {result.description}")
        return
    result.save(folder := new_folder("heads"))
    text = f"{result.description}.\n\n{table(result.scores)}\n\nThe figure is {folder / FIGURE}."
    report(as_json, figures | {"comparison": folder}, text)


def _all_heads() -> list[str]:
    """The plainest first, for the others to be measured against."""
    return sorted(shipped_names(HEADS), key=lambda name: name != "prototypes")


def _count(shot: str) -> int:
    try:
        return int(shot)
    except ValueError:
        raise InputError(f"--shot takes whole numbers, such as 5 or 1,5, not {shot}.") from None
