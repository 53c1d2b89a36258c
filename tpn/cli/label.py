"""`tpn-label`."""

import json
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from episodes.errors import InputError
from tpn.cli.command import command, given_flags, report
from tpn.cli.labelling import given_classes, labelling_parser, result_lines, summary
from tpn.cli.process import computing, stop_on_signal
from tpn.encoders.config import absolute_name
from tpn.predict.config import LabelConfig


@command("tpn-label")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = labelling_parser("tpn-label", LabelConfig, arguments)
    parser.usage = "%(prog)s FOLDER [options]"
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="The images to label.")
    flags = given_flags(parser, arguments)
    given, labelled, classes = flags.pop("folder", None), flags.pop("labelled", None), given_classes(flags)
    device, as_json, config = flags.pop("device", None), flags.pop("json", False), LabelConfig(**flags)
    if not given or not (folder := Path(given).expanduser().resolve()).is_dir():
        problem = f"{given} is not a folder" if given else "No folder was given"
        raise InputError(f"{problem}; name the folder of images first, as in tpn-label photos/.")

    from tpn.predict.app.answer_file import open_answers
    from tpn.predict.collection import gather
    from tpn.predict.finish import check_finishing, finish, wanted_paths

    path = Path(config.answers or folder.parent / f"{folder.name}-answers.csv").expanduser().resolve()
    with open_answers(path) as file:
        note = replace(
            file.note,
            labelled=[str(Path(each).expanduser().resolve()) for each in labelled or file.note.labelled],
            classes=classes or file.note.classes,
            renamed=file.note.renamed if classes in ([], file.note.classes) else [],
            encoder=absolute_name(config.encoder) if config.encoder else file.note.encoder,
            size=config.size or (None if config.encoder else file.note.size),
            label_column=config.label_column or file.note.label_column,
        )
        if (note.labelled and not labelled) or (note.classes and not classes) or (note.encoder and not config.encoder):
            kept = [*note.labelled, *note.classes, *filter(None, [note.encoder])]
            print(f"Going on as before, with {', '.join(kept)}.", file=sys.stderr)
        examples = [each for each in note.labelled if each != str(path)]
        collection = gather(examples, folder, note.label_column, note.classes, True, path if path.exists() else None)
        check_finishing(config, collection)

        from tpn.predict.app.job import Job
        from tpn.predict.app.server import serving
        from tpn.predict.classifier import Classifier
        from tpn.predict.session import Session

        job = Job(file, classifier := Classifier(note.encoder, note.size, device))

        def begin() -> None:
            def progress(done: int, total: int) -> None:
                job.progress = done, total

            renamed = replace(collection, classes=note.now_called(collection.classes))
            session = Session.of(renamed, classifier.source, classifier.device, progress=progress)
            file.write_note(note)
            job.begin(session, collection.classes)

        if paths := wanted_paths(config):
            with computing():
                begin()
                finish(config, job.session.labelled, lambda: classifier.adopt(job.session))
            figures, lines = summary(job.session.predictions)
            report(as_json, figures | paths, "\n".join([*lines, *result_lines(paths)]))
            return
        with computing(), serving(job, folder.name, config.port) as address, suppress(KeyboardInterrupt):
            sentence = (
                f"The page is at {address}\nYour answers go to {path}. Ctrl-C stops, and the same command goes on."
            )
            print(json.dumps({"address": address, "answers": str(path)}) if as_json else sentence, flush=True)
            if config.browser:  # Some browsers keep the caller waiting until they close.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            begin()
            with stop_on_signal() as stop:
                job.keep_fitting(stop)
