"""The one exception that is the user's to fix."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad data or settings. The message is one sentence that names the cause and the remedy.

    An argument's name stands in backticks, as in `way` or `way=5`. The commands show those as flags.

    Example:
        >>> tpn.train(way=1)
        InputError: way must be at least 2, not 1.
    """


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few `names`, for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
