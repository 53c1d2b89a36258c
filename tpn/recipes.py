"""From a YAML recipe and the settings that override it to a checked config. Imports no torch."""

import argparse
import difflib
import re
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import yaml
from jsonargparse import ArgumentParser

from episodes.errors import InputError
from episodes.files import shipped_folder

Settings = dict[str, Any]
Config = TypeVar("Config")


class _Loader(yaml.SafeLoader):
    """YAML as people mean it: `1e-3` is a number, `010` is ten, and a key is given once."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        return int(node.value) if re.fullmatch(r"[-+]?\d+(_\d+)*", node.value) else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), None)


def shipped_recipes(track: str) -> dict[str, Path]:
    folder = shipped_folder(Path(__file__).parent, "configs") / track
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_recipe(track: str, recipe: str) -> Settings:
    """`recipe` is a file, or the name of one of the track's shipped recipes."""
    shipped = shipped_recipes(track)
    path = shipped.get(recipe, Path(recipe).expanduser())
    if not path.is_file():
        raise InputError(f"There is no recipe {recipe}; give `config` a YAML file or one of {', '.join(shipped)}.")
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        hint = "; indent with spaces" if "\\t" in str(error.problem) else ""
        hint = "; put a path with backslashes in single quotes" if "escape" in str(error.problem) + str(error) else hint
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path} is not valid YAML at line {line}: {error.problem}{hint}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings, one 'key: value' to a line.")
    return settings


def resolve(track: str, recipe: str | None, overrides: Settings, method: str = "", card: str | None = None) -> Settings:
    """Return the recipe's `base`, the recipe, its `cases` that match the method and the data's card, and `overrides`.

    Each wins over those before it. `method` is the track's default, for settings that name none.
    """
    settings = merge(_with_cases(track, recipe, overrides, method, card), overrides)
    if (base := settings.pop("base", None)) is None:
        return settings
    if not isinstance(base, str) or base not in shipped_recipes(track):
        raise InputError(f"The base of {recipe} must be one of {', '.join(shipped_recipes(track))}, not {base}.")
    return resolve(track, base, settings, method, card)


def recipe_name(track: str, recipe: str, overrides: Settings) -> str:
    """Return the recipe's name, or that of the one that it only stands for, as `paper` does."""
    own = _with_cases(track, recipe, overrides, "", None)
    return str(own["base"]) if own.keys() == {"base"} else recipe


def _with_cases(track: str, recipe: str | None, overrides: Settings, method: str, card: str | None) -> Settings:
    settings = read_recipe(track, recipe) if recipe else {}
    cases = settings.pop("cases", None) or []
    if not (isinstance(cases, list) and all(isinstance(case, dict) for case in cases)):
        raise InputError(f"'cases' in {recipe} must be a list of settings, each with 'for_methods' or 'for_data'.")
    method = merge(settings, overrides).get("method") or method
    if method != settings.get("method", method):
        settings.pop("options", None)  # They were for the recipe's own method.
    by_data = any("for_data" in case and "for_methods" not in case for case in cases)
    for case in cases:
        conditions = (method, case.pop("for_methods", None)), (card, case.pop("for_data", None))
        if all(
            not wanted or value in (wanted if isinstance(wanted, list) else [wanted]) for value, wanted in conditions
        ):
            settings = merge(settings, case)
    if cases and not settings and not by_data:
        bases = ", ".join(case["base"] for case in cases if "base" in case)
        remedy = f"one of {bases}" if bases else "a file of your own"
        raise InputError(f"The recipe {recipe} has nothing for the method {method}; give `config` {remedy}.")
    return settings


def flatten(settings: Settings, prefix: str = "") -> Settings:
    """Return nested settings under the names of their flags, such as `options.alpha`."""
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def nested(key: str, value: Any) -> Settings:
    """Return the settings in which `key`, such as `options.alpha`, has the value."""
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def read_value(text: str) -> Any:
    """Read one value as a recipe's file would have it."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text


def merge(base: Settings, overrides: Settings) -> Settings:
    return base | {
        key: merge(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in overrides.items()
    }


def build(kind: type[Config], settings: Settings, remedy: str = "docs/settings.md lists the settings") -> Config:
    """An instance of the dataclass `kind`, with every key, type and range checked."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind, None)
    try:
        parsed = parser.instantiate(parser.parse_object(_tidy(kind, settings, "")))
    except argparse.ArgumentError as error:
        lines = [line.strip() for line in str(error).splitlines() if "class_path" not in line]
        raise InputError(f"The config is not valid: {' '.join(lines)}; {remedy}.") from error
    return kind(**{field.name: parsed[field.name] for field in fields(kind)})  # type: ignore[arg-type]


def _tidy(kind: Any, value: Any, where: str) -> Any:
    """Refuse unknown keys, let a key with no value take its default, and read `1e4` as a whole number."""
    if is_dataclass(kind) and isinstance(value, dict):
        known, kinds = [field.name for field in fields(kind)], get_type_hints(kind)
        for key in value:
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, 1)
                remedy = f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}."
                remedy += f" A method's own is options.{key}." * ("options" in known and not close)
                raise InputError(f"There is no setting {where}{key}; {remedy}")
        return {key: _tidy(kinds[key], item, f"{where}{key}.") for key, item in value.items() if item is not None}
    if isinstance(value, list) and get_args(kind):
        items = [_tidy(get_args(kind)[0], item, where) for item in value]
        return [asdict(get_args(kind)[0]()) if item == {} else item for item in items]  # which jsonargparse refuses
    return int(value) if kind in (int, int | None) and isinstance(value, float) and value.is_integer() else value
