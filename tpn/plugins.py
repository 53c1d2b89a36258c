"""Finding a method or a head: one class in one file, shipped or the user's. Imports no torch."""

import ast
import importlib
import re
import sys
from dataclasses import MISSING, fields
from pathlib import Path
from types import ModuleType
from typing import Any

from episodes.config import check_range
from episodes.errors import InputError
from episodes.files import digest
from tpn import __version__
from tpn.recipes import Settings, build


def shipped_names(package: str) -> list[str]:
    folder = Path(__file__).parents[1].joinpath(*package.split("."))
    return sorted(path.stem for path in folder.glob("[!_]*.py"))


def check_name(name: str, package: str, noun: str) -> None:
    if name.endswith(".py") and not Path(name).is_file():
        raise InputError(f"There is no file {Path(name).resolve()}; give the {noun}'s path from this folder.")
    if not name.endswith(".py") and name not in shipped_names(package):
        remedy = f"choose from {', '.join(shipped_names(package))}, or a .py file"
        remedy = f"give the file as {name}.py" if Path(f"{name}.py").is_file() else remedy
        remedy = "join options with colons, as in tim:lr=0.001:steps=100" if "=" in name and noun == "head" else remedy
        raise InputError(f"There is no {noun} {name}; {remedy}.")


def split_options(text: str) -> tuple[str, Settings]:
    """From `NAME:option=value:option=value`. The values stay text until `load_plugin` knows their types."""
    name, *parts = re.split(r":(\w+)=", text)
    return name, dict(zip(parts[::2], parts[1::2], strict=True))


def load_plugin(base: Any, package: str, name: str, options: Settings, given: Settings | None = None) -> Any:
    """The one dataclass derived from `base` in `package`'s module `name`, or in `name` if that is a `.py` file.

    `options` are the user's values for its fields, and `given` those that are not the user's to set.
    """
    names = vars(_import_file(name) if name.endswith(".py") else importlib.import_module(f"{package}.{name}"))
    kinds = [
        kind
        for kind in names.values()
        if isinstance(kind, type) and issubclass(kind, base) and kind.__module__ == names["__name__"]
    ]
    if len(kinds) != 1:
        raise InputError(
            f"{name} defines {len(kinds)} subclasses of {base.__module__}.{base.__name__}; it must define one."
        )
    own = [field for field in fields(kinds[0]) if field.name not in (given or {})]
    if missing := sorted(vars(kinds[0])["__abstractmethods__"]):
        raise InputError(f"{kinds[0].__name__} in {name} has no method {missing[0]}; add it.")
    if unset := [f.name for f in own if f.default is f.default_factory is MISSING and f.name not in options]:
        raise InputError(f"The option {unset[0]} of {name} has no default; give it one.")
    if unknown := sorted(set(options) - {field.name for field in own}):
        remedy = f"it has {', '.join(field.name for field in own) or 'none'}"
        if hasattr(kinds[0], unknown[0]):
            remedy = "an option needs a type, in a class under @dataclass(eq=False)"
        raise InputError(f"The {base.__name__.lower()} {name} has no option {unknown[0]}; {remedy}.")
    settings = options | (given or {})
    return build(kinds[0], settings, f"the file of {name} lists its options") if settings else kinds[0]()


def check_options(plugin: Any) -> None:
    """No number among a method's or a head's options is negative."""
    numbers = [field.name for field in fields(plugin) if type(getattr(plugin, field.name)) in (int, float)]
    check_range(plugin, 0, names=" ".join(numbers))


def code_fingerprint(*plugins: object) -> dict[str, str]:
    """Return a fingerprint of the file that defines each plugin, and of the files beside it that it imports.

    Comments, docstrings and layout do not count. A shipped file's name has tpn's version, so an upgrade is no edit.
    """
    fingerprints: dict[str, str] = {}
    waiting = [Path(sys.modules[type(plugin).__module__].__file__ or "").resolve() for plugin in plugins]
    for path in waiting:
        name = (
            f"{path.name} of tpn {__version__}" if path.is_relative_to(Path(__file__).resolve().parent) else path.name
        )
        if name in fingerprints or not path.is_file():
            continue
        for node in ast.walk(tree := ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                waiting += [path.parent / f"{module.replace('.', '/')}.py" for module in modules]
            elif isinstance(body := getattr(node, "body", None), list):
                body[:] = [
                    each
                    for each in body
                    if not isinstance(getattr(each, "value", None), ast.Constant) or not isinstance(each, ast.Expr)
                ]
        fingerprints[name] = digest(ast.unparse(tree))
    return fingerprints


def _import_file(path: str) -> ModuleType:
    """Run the file's source. Python's cache of bytecode can miss an edit that is made within a second."""
    name = f"tpn_plugin_{digest(path)}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(Path(path).resolve())
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    return module
