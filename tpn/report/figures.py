"""What every figure shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from episodes.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@contextmanager
def panels(path: Path, rows: int, columns: int, height: float = 3.5) -> Iterator[list["Axes"]]:
    """Axes to draw on, row by row, which are then saved to `path`."""
    from matplotlib.figure import Figure  # half a second, which a command that draws nothing is spared

    figure = Figure(figsize=(5 * columns, height * rows), layout="constrained")
    figure.subplots(rows, columns)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    yield figure.axes
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


def colour(place: int, count: int) -> tuple[float, ...]:
    """Return a colour that tells one of `count` lines from the others, of up to twenty."""
    import matplotlib

    palette = matplotlib.colormaps["tab10" if count <= 10 else "tab20"]
    return tuple(palette(place % palette.N))
