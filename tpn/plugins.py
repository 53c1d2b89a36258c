"""Finding a method, a head or an encoder: shipped, in a user's file, or a user's object. Imports no torch."""

import ast
import copy
import importlib
import inspect
import re
import sys
from contextlib import suppress
from dataclasses import MISSING, fields
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from episodes.config import check_range
from episodes.errors import InputError
from episodes.files import digest
from tpn import __version__
from tpn.recipes import Settings, build

Weight = Annotated[float, "not negative"]
Count = Annotated[int, "not negative"]
"""Types for options that cannot be negative. Any other bound is the plugin's own to check."""
OBJECT = "object:"

_objects: dict[str, Any] = {}


def object_name(plugin: Any) -> str:
    """Return a name by which a config can refer to a user's module. The same class and settings give the same name."""
    return f"{OBJECT}{type(plugin).__name__}-{digest(re.sub(r' at 0x[0-9a-fA-F]+', '', repr(plugin)))[:8]}"


def register(plugin: Any, suffix: str = "") -> str:
    """Make the module's name, which this returns, stand for it."""
    if isinstance(plugin, type) or not hasattr(plugin, "state_dict"):
        raise InputError(
            f"{getattr(plugin, '__name__', type(plugin).__name__)} is not a module; give an instance of one."
        )
    _objects[name := object_name(plugin) + suffix] = plugin
    return name


def is_users(name: str) -> bool:
    return name.endswith(".py") or name.startswith(OBJECT)


def shipped_names(package: str) -> list[str]:
    return sorted(path.stem for path in _folder(package).glob("[!_]*.py"))


def check_name(name: str, package: str, noun: str) -> None:
    if name.endswith(".py") and not Path(name).is_file():
        raise InputError(f"There is no file {Path(name).resolve()}; give the {noun}'s path from this folder.")
    if not is_users(name) and name not in shipped_names(package):
        remedy = f"choose from {', '.join(shipped_names(package))}, or a .py file"
        remedy = f"give the file as {name}.py" if Path(f"{name}.py").is_file() else remedy
        remedy = "join options with colons, as in tim:lr=0.001:steps=100" if "=" in name and noun == "head" else remedy
        raise InputError(f"There is no {noun} {name}; {remedy}.")


def split_options(text: str) -> tuple[str, Settings]:
    """Split `NAME:option=value:option=value`. The values stay text until `load_plugin` knows their types."""
    name, *parts = re.split(r":(\w+)=", text)
    return name, dict(zip(parts[::2], parts[1::2], strict=True))


def absolute_plugin(text: str) -> str:
    """Return a plugin's name and options in a form that means the same from any folder."""
    name = split_options(text)[0]
    return str(Path(name).resolve()) + text[len(name) :] if name.endswith(".py") else text


def load_plugin(base: Any, package: str, name: str, options: Settings, given: Settings | None = None) -> Any:
    """Make the one dataclass derived from `base` in `package`'s module `name`, or in the user's file.

    `options` are the user's values for its fields. Those of `given` are set only if it has such fields.
    """
    found = import_users(name) if is_users(name) else importlib.import_module(f"{package}.{name}")
    if isinstance(found, base):
        return found
    if len(kinds := own_subclasses(found, base)) != 1:
        raise InputError(
            f"{name} defines {len(kinds)} subclasses of {base.__module__}.{base.__name__}; it must define one."
        )
    given = {field.name: given[field.name] for field in fields(kinds[0]) if given and field.name in given}
    own = [field for field in fields(kinds[0]) if field.name not in given]
    if missing := sorted(vars(kinds[0])["__abstractmethods__"]):
        raise InputError(f"{kinds[0].__name__} in {name} has no method {missing[0]}; add it.")
    if unset := [f.name for f in own if f.default is f.default_factory is MISSING and f.name not in options]:
        raise InputError(f"The option {unset[0]} of {name} has no default; give it one.")
    if unknown := sorted(set(options) - {field.name for field in own}):
        remedy = f"it has {', '.join(field.name for field in own) or 'none'}"
        if hasattr(kinds[0], unknown[0]):
            remedy = "an option needs a type, in a class under @dataclass(eq=False)"
        raise InputError(f"The {base.__name__.lower()} {name} has no option {unknown[0]}; {remedy}.")
    return build(kinds[0], options | given, f"the file of {name} lists its options") if options else kinds[0](**given)


def check_options(plugin: Any) -> None:
    check_range(plugin, 0, names=" ".join(field.name for field in fields(plugin) if field.type in (Weight, Count)))


def own_subclasses(module: ModuleType, base: type) -> list[Any]:
    kinds = [kind for kind in vars(module).values() if isinstance(kind, type) and issubclass(kind, base)]
    return [kind for kind in kinds if kind.__module__ == module.__name__]


def import_users(name: str) -> Any:
    """Return a copy of a registered object, or run a file's source: cached bytecode can miss a quick edit."""
    if name.startswith(OBJECT):
        if name not in _objects:
            kind = name.removeprefix(OBJECT).rpartition("-")[0]
            raise InputError(
                f"The model needs your {kind}; load it with one of the same settings as `encoder` or `head`."
            )
        return copy.deepcopy(_objects[name])
    if not (path := _file(name)).is_file():
        raise InputError(f"There is no file {name}; put it there, or in this folder.")
    module = ModuleType(f"tpn_plugin_{digest(str(path))}")
    sys.modules[module.__name__], module.__file__ = module, str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def code_fingerprint(*names: str, package: str = "") -> dict[str, str]:
    """Return a fingerprint of each plugin's code, and of the files beside it that it imports.

    Comments, docstrings and layout do not count. A shipped file's name has tpn's version, so an upgrade is no edit.
    """
    fingerprints: dict[str, str] = {}
    for name in _objects.keys() & names:
        with suppress(OSError, TypeError):  # A notebook may not keep the source.
            fingerprints[name] = digest(inspect.getsource(type(_objects[name])))
    waiting = [
        _file(name) if is_users(name) else _folder(package) / f"{name}.py"
        for name in names
        if package or is_users(name)
    ]
    for path in waiting:
        key = f"{path.name} of tpn {__version__}" if path.is_relative_to(_folder("tpn")) else path.name
        if key not in fingerprints and path.is_file():
            for node in ast.walk(tree := ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                    waiting += [path.parent / f"{module.replace('.', '/')}.py" for module in modules]
                elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    node.body = [each for each in node.body if not _is_docstring(each)]
            fingerprints[key] = digest(ast.unparse(tree))
    return fingerprints


def first_edited(saved: dict[str, str], now: dict[str, str]) -> str | None:
    """Return the name of a plugin whose fingerprint has changed, if there is one."""
    return next((name for name, fingerprint in saved.items() if now.get(name, fingerprint) != fingerprint), None)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _file(name: str) -> Path:
    """A model names its code by a whole path. If the project has moved, a file of that name here stands in."""
    return Path(name if Path(name).is_file() else Path(name).name).resolve()


def _folder(package: str) -> Path:
    return Path(__file__).resolve().parents[1].joinpath(*package.split("."))
