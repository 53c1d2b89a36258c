"""Tables of results."""

import re
from collections.abc import Iterable


def markdown_table(header: list[str], rows: Iterable[list[str]]) -> str:
    """Every cell stays text. An underscore inside a word is not markup, and is left as it is."""
    lines = [
        "| " + " | ".join(re.sub(r"([|<>*`\[\]\\]|\b_|_\b)", r"\\\1", cell) for cell in cells) + " |"
        for cells in (header, *rows)
    ]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
