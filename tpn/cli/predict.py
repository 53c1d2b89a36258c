"""`tpn-predict`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from episodes.errors import InputError, counted
from tpn.cli.command import command, given_flags, report
from tpn.cli.labelling import given_classes, labelling_parser, result_lines, summary
from tpn.cli.process import computing, is_main
from tpn.predict.config import PredictConfig


@command("tpn-predict")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = labelling_parser("tpn-predict", PredictConfig, arguments)
    parser.add_argument("--unlabelled", "--unlabeled", nargs="+", action="extend", help="Folders and files to label.")
    flags = given_flags(parser, arguments)
    labelled, unlabelled = (flags.pop(name, None) or [] for name in ("labelled", "unlabelled"))
    classes = given_classes(flags)
    device, as_json, config = flags.pop("device", None), flags.pop("json", False), PredictConfig(**flags)
    if (labelled or classes) and config.model:
        raise InputError("A saved classifier takes no examples; to fit anew on its encoder, give it as --encoder.")
    if not (unlabelled or ((labelled or config.model) and (config.save or config.onnx))):
        raise InputError("Give the images to label with --unlabelled, and any examples with --labelled.")

    from tpn.predict.collection import gather
    from tpn.predict.finish import check_finishing, finish, wanted_paths
    from tpn.predict.outputs import changes_since, check_out

    table, wanted = check_out(config.out, labelled) if unlabelled else None, replace(config, out="")
    collection = gather(labelled, unlabelled, config.label_column, classes)
    check_finishing(wanted, collection, table)
    paths = wanted_paths(wanted)
    if paths and not (labelled or classes or config.model):
        raise InputError(f"`{min(paths)}` needs labels; give examples with --labelled, or names with --classes.")

    from tpn.predict.classifier import Classifier, load
    from tpn.predict.label import apply_classifier, write_outputs
    from tpn.predict.session import Session

    with computing():
        if config.model:
            done, fitted = apply_classifier(collection, loaded := load(config.model, device)), lambda: loaded
        else:
            new = Classifier(Path(config.run).resolve() if config.run else config.encoder, config.size, device)
            session = Session.of(collection, new.source, new.device, any_version=not (config.save or config.onnx))
            done, fitted = session.labelled, lambda: new.adopt(session)
    if not is_main():
        return
    figures, lines = summary(done.predictions)
    if table:
        page, changed = table.with_suffix(".html"), changes_since(table, done)
        write_outputs(done, table)
        figures |= {"table": table, "page": page, "changed": changed}
        lines += (
            [] if changed is None else [f"{counted(changed, 'label')} changed since the last run, besides your own."]
        )
        lines += [*result_lines({"out": table}), f"To review them, open {page}"]
    finish(wanted, done, fitted)
    report(as_json, figures | paths, "\n".join([*(lines if table else lines[1:]), *result_lines(paths)]))
