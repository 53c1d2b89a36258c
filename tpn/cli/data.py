"""`tpn-data`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from episodes.config import check_range
from episodes.errors import InputError, some_of
from tpn.cli.command import command, report

SHOWN = 10  # of a long list; --json has them all


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help.")


@command("tpn-data")
def main(arguments: Sequence[str] | None = None) -> None:
    parser = _Parser(prog="tpn-data", description="Get data sets, and see what is in them.")
    actions = parser.add_subparsers(required=True)
    listing = actions.add_parser("list", help="The data sets that --data knows by name.")
    prepare = actions.add_parser("prepare", help="Download and decode a data set now, not on its first use.")
    info = actions.add_parser("info", help="Classes and counts by split, images in two splits, and a contact sheet.")
    for action, function in ((listing, _list), (prepare, _prepare), (info, _info)):
        action.set_defaults(function=function)
        action.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
        action.add_argument("--device", help="Taken by every command; data is always decoded on the CPU.")
    for action in (prepare, info):
        action.add_argument("name", nargs="?", metavar="DATA", help="A data set's name or a path.")
        action.add_argument("--data", help="The same, as the other commands take it.")
        action.add_argument(
            "--label_column", help="The column that holds the labels, where that is in doubt; or folder."
        )
        action.add_argument("--size", type=int, help="The images' side in pixels. By default their own, up to 84.")
    prepare.add_argument(
        "--ilsvrc", type=Path, help="Build miniimagenet or tieredimagenet from this ILSVRC-2012 folder."
    )
    info.add_argument("--out", type=Path, help="A new PNG file for the contact sheet. By default one in the cache.")
    flags = parser.parse_args(arguments)
    if flags.function is not _list:
        if bool(flags.name) == bool(flags.data):
            parser.error("name one data set or path")
        flags.data = flags.name or flags.data
        check_range(flags, 1, 512, names="size")
    report(flags.json, *flags.function(flags))


def _list(_: argparse.Namespace) -> tuple[dict[str, Any], str]:
    from episodes.cards import all_cards
    from episodes.catalog import EMBEDDED
    from episodes.public import is_present

    found: dict[str, Any] = {name: {"status": "embedded"} for name in EMBEDDED}
    lines = [
        f"{'name':16}{'status':13}{'images':>8}{'classes':>9}  licence",
        *(f"{name:16}embedded" for name in EMBEDDED),
    ]
    for name, card in all_cards().items():
        status = "here" if is_present(card) else "to download"
        images, classes = sum(card.images.values()), len(card.class_names)
        found[name] = {
            "status": status,
            "images": images,
            "classes": classes,
            "source": card.source,
            "layout": card.layout,
            "licence": card.licence,
        }
        lines.append(f"{name:16}{status:13}{images:8}{classes:9}  {card.licence}")
    return found, "\n".join(lines)


def _prepare(flags: argparse.Namespace) -> tuple[dict[str, Any], str]:
    from episodes.cards import card_named
    from episodes.catalog import open_store
    from episodes.public import use_ilsvrc

    if flags.ilsvrc:
        if not (card := card_named(flags.data)):
            raise InputError("--ilsvrc goes with a name: miniimagenet or tieredimagenet.")
        use_ilsvrc(card, flags.ilsvrc)
    store = open_store(flags.data, flags.size, label_column=flags.label_column)
    figures = {
        "store": store.folder,
        "images": len(store.labels),
        "classes": len(store.class_names),
        "unreadable": store.skipped,
    }
    return (
        figures,
        f"{figures['images']} images of {figures['classes']} classes, at {store.size} px, are in {store.folder}.",
    )


def _info(flags: argparse.Namespace) -> tuple[dict[str, Any], str]:
    from episodes.catalog import open_store
    from episodes.files import cache_folder
    from episodes.info import describe, draw_sheet

    if flags.out and flags.out.exists():
        raise InputError(f"{flags.out} exists already; give --out a new file.")
    store = open_store(flags.data, flags.size, label_column=flags.label_column)
    sheet = flags.out or cache_folder() / "sheets" / f"{store.name}.png"
    sheet.parent.mkdir(parents=True, exist_ok=True)
    draw_sheet(store, sheet)
    facts: dict[str, Any] = describe(store) | {"sheet": sheet}
    colour = "grey" if store.channels == 1 else "colour"
    images = f"{facts['images']} {colour} images at {store.size} px"
    lines = [f"{store.name}: {images}, {facts['classes']} classes, {facts['unlabelled']} unlabelled"]
    for key, title in (("splits", "As given"), ("class_splits", "By class, for few-shot runs")):
        lines += ["", f"{title}:", *(_split_line(split, counts) for split, counts in facts[key].items())]
        lines += _listing("images are in two of these splits", [" = ".join(group) for group in facts[f"in_two_{key}"]])
    near = [" ≈ ".join(group) for group in facts["near_duplicates"]]
    lines += _listing("groups of near-duplicates are in two of the given splits", near)
    lines += [*_listing("files cannot be read", store.skipped), "", f"Contact sheet: {sheet}"]
    return facts, "\n".join(lines)


def _split_line(split: str, counts: dict[str, Any]) -> str:
    sizes = counts["by_class"].values()
    classes = f" of {min(sizes)} to {max(sizes)} images: {some_of(list(counts['by_class']), 4)}" if sizes else ""
    return f"  {split:6}{counts['images']:8} images, {counts['classes']} classes{classes}"


def _listing(what: str, items: list[str]) -> list[str]:
    rest = [f"    and {len(items) - SHOWN} more, which --json lists"] if len(items) > SHOWN else []
    return [f"  {len(items)} {what}:", *(f"    {item}" for item in items[:SHOWN]), *rest] if items else []
