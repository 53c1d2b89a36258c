"""Reading pickles without running what they name."""

import collections
import pickle
import pickletools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from episodes.errors import InputError


def load_pickle(path: str | Path) -> Any:
    """Arrays of numbers or text, and plain containers. Python 2's text comes as bytes, but for the top dict's keys."""
    # As bytes, a Python 2 array's data is held once; as latin1 it would be held twice.
    with open(path, "rb") as file:
        try:
            content = PlainUnpickler(file, encoding="bytes").load()
        except (pickle.UnpicklingError, EOFError, ValueError, TypeError, AttributeError, LookupError) as error:
            raise InputError(f"{path} is not a whole pickle of plain data ({error}); get it again.") from error
        except MemoryError as error:
            size = Path(path).stat().st_size / 1e9
            raise InputError(
                f"Reading {path} needs over {size:.1f} GB of memory; free some, or use a larger machine."
            ) from error
    if isinstance(content, dict):
        return {key.decode() if isinstance(key, bytes) else key: value for key, value in content.items()}
    return content


def stream_pngs(path: str) -> Iterator[bytes]:
    """Yield the PNG files in a pickled list of arrays or bytes, holding one at a time. Nothing is unpickled."""
    with open(path, "rb") as file:
        try:
            for _, value, _ in pickletools.genops(file):
                if isinstance(value, str | bytes | bytearray) and value[1:4] in ("PNG", b"PNG"):
                    yield value.encode("latin1") if isinstance(value, str) else bytes(value)  # Python 2's come as text
        except ValueError as error:
            raise InputError(f"{path} is not a whole pickle ({error}); get it again.") from error


def check_ending(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        if file.read() != pickle.STOP:
            raise InputError(f"{path} is not a whole pickle; get it again.")


def _plain_dtype(code: Any, *_: Any) -> np.dtype:
    """An array of objects could be made to hold pointers of the file's choosing."""
    dtype: np.dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biufSU":
        raise pickle.UnpicklingError(f"it holds an array of {dtype}")
    return dtype


def _from_buffer(data: Any, dtype: np.dtype, shape: Any, order: Any, *_: Any) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


# What NumPy's pickles call, by name. Each stands in for a function that would take more than data.
_NUMPY: dict[str, Callable[..., Any] | None] = {
    "ndarray": None,
    "dtype": _plain_dtype,
    "_reconstruct": lambda *_: np.empty(0, np.uint8),
    "_frombuffer": _from_buffer,
    "scalar": lambda dtype, data: np.frombuffer(data, dtype)[0],
}
_PLAIN: dict[tuple[str, str], Callable[..., Any]] = {
    ("_codecs", "encode"): lambda string, _: string.encode("latin1"),  # how protocol 2 spells bytes
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "defaultdict"): collections.defaultdict,
    **{
        (module, kind.__name__): kind for module in ("builtins", "__builtin__") for kind in (list, dict, set, frozenset)
    },
}


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        if (module, name) in _PLAIN:
            return _PLAIN[module, name]
        raise pickle.UnpicklingError(f"it names code to run, {module}.{name}")
