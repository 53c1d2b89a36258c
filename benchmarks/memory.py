"""Memory over 100,000 steps of the smallest network that uses the whole runner."""

from benchmarks.footprint import gigabytes
from benchmarks.synthetic import flat_runner
from benchmarks.timing import print_table
from tpn.cli.process import computing

STEPS = 100_000


def run(_):
    sizes = {"labelled_batch": 2, "unlabelled_batch": 2, "network": {"width": 2}, "strong": {"randaugment": 0}}
    runner = flat_runner(None, {"method": "entropy", "steps": STEPS, "validate_every": STEPS // 20} | sizes)
    step, rows = runner.train_step, []

    def watched_step():
        if (runner.step + 1) % (STEPS // 10) == 0:
            rows.append([runner.step + 1, 1000 * gigabytes("self", "VmRSS")])
        return step()

    runner.train_step = watched_step
    with computing():
        runner.run()
    print_table(["Step", "Resident MB"], rows)
