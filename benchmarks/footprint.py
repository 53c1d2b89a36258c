"""A process's memory. Linux only."""

import time
from pathlib import Path


def gigabytes(process, field):
    return int(Path(f"/proc/{process}/status").read_text("ascii").split(f"{field}:")[1].split()[0]) * 1024 / 1e9


def peak_gigabytes(process, running, field="VmRSS"):
    """Of a process and its children together, for as long as `running()`."""
    peak = 0
    while running():
        peak = max(peak, _with_children(process, field))
        time.sleep(0.05)
    return peak


def _with_children(process, field):
    try:
        tasks = Path(f"/proc/{process}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text("ascii").split()]
        return gigabytes(process, field) + sum(_with_children(child, field) for child in children)
    except (OSError, IndexError):  # it has just ended
        return 0
