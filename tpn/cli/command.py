"""What all commands share: their common flags, their output, and how they fail."""

import argparse
import difflib
import json
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from jsonargparse import ArgumentParser, set_parsing_settings

from episodes.errors import InputError, some_of
from tpn.cli.process import escape_unprintable, is_main, seldom_collecting
from tpn.recipes import Settings


def make_parser(
    name: str, config: type, arguments: Sequence[str] | None, skip: set[str] | None = None
) -> ArgumentParser:
    """A parser with a flag for each field of the dataclass `config`."""
    wants_help = bool({"-h", "--help"} & set(sys.argv if arguments is None else arguments))
    set_parsing_settings(docstring_parse_attribute_docstrings=wants_help)  # which takes a tenth of a second
    parser = ArgumentParser(prog=name, usage="%(prog)s [options]", exit_on_error=False, allow_abbrev=False)
    parser.add_class_arguments(config, None, skip=set(skip or ()))
    parser.add_argument("--device", help="cpu, cuda or cuda:N. By default the best present.")
    parser.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    return parser


def given_flags(parser: ArgumentParser, arguments: Sequence[str] | None) -> Settings:
    """Only what was typed, so that a recipe can supply the rest."""
    try:
        return parser.parse_args(arguments, defaults=False).as_dict()
    except argparse.ArgumentError as error:
        message = " ".join(str(error).split())
        raise InputError(f"{message}; {_nearest_flag(parser, message) or f'see {parser.prog} --help.'}") from error


def _nearest_flag(parser: ArgumentParser, message: str) -> str | None:
    flags = [flag for action in parser._actions for flag in action.option_strings]
    if group := re.match(r'Parser key "(\w+)": Unable to load config', message):
        return f"--{group[1]} takes a file, so try {some_of([flag for flag in flags if f'--{group[1]}.' in flag], 3)}."
    typed = re.search(r"(?i)unrecognized .*?(--[\w.-]+)", message)
    close = typed and difflib.get_close_matches(typed[1], flags, 1, 0.7)
    return f"did you mean {close[0]}?" if close else None


def listed(flags: Settings, name: str) -> list[str]:
    """Remove a flag whose values may be parted by spaces or by commas."""
    return [value for values in flags.pop(name, []) for value in str(values).split(",") if value]


def report(as_json: bool, figures: dict[str, Any], sentence: str) -> None:
    if is_main():
        print(json.dumps(figures, default=os.fspath) if as_json else sentence)


def with_flags(message: str) -> str:
    """Turn the arguments that the library names, as in `way` or `way=5`, into flags."""
    return re.sub(
        r"`([a-z_.]+)(?:=([^`]*))?`", lambda match: " ".join(filter(None, (f"--{match[1]}", match[2]))), message
    )


@contextmanager
def command(name: str) -> Iterator[None]:
    """Send notes to stderr, and turn what the user can fix into one sentence and exit status 2."""
    escape_unprintable()
    handler, said = logging.StreamHandler(), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        record.msg, record.args = with_flags(record.getMessage()), None
        new = record.msg not in said
        said.add(record.msg)
        return new

    handler.addFilter(is_new)  # a comparison opens its data once for each run
    loggers = [logging.getLogger(package) for package in ("tpn", "episodes")]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO if is_main() else logging.ERROR)
    try:
        with seldom_collecting():
            yield
    except InputError as error:
        print(f"{name}: {with_flags(str(error))}", file=sys.stderr)
        raise SystemExit(2) from None
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        print(f"{name}: {error.strerror or error}{where}; put that right and run the command again.", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
