"""A step of each flat method's default recipe, beside PyTorch's own operators and the arithmetic limit."""

from benchmarks.arithmetic import measure
from benchmarks.synthetic import flat_runner, noise
from benchmarks.timing import in_turns, print_table
from tpn.cli.process import keep_freed_memory
from tpn.flat.config import method_names
from tpn.runner.task import Step

SHAPES = ((28, 1, 10, 600), (32, 3, 10, 600), (32, 3, 1000, 15), (84, 3, 100, 15), (224, 3, 10, 15))


def row(method, data, size, channels, classes, _):
    runner = flat_runner(None, {"method": method, "data": data, "size": size})
    time, *ratios = measure(runner.train_step, rounds=3 if size < 84 else 1)
    shape = f"{classes} classes, {size} px, {'grey' if channels == 1 else 'colour'}"
    share = f"{in_turns([lambda: views(runner)])[0] / time:.0%}" if method == "dcc" else ""
    return [method, shape, 1000 * time, *ratios, share]


def views(runner):
    batch = runner.phases[0].task.batch(Step(0, 0))
    return batch.labelled(), batch.weak(), batch.strong()


def run(options):
    keep_freed_memory()
    data = {shape: noise(options.scratch, *shape) for shape in SHAPES}
    cases = [("dcc", shape) for shape in SHAPES] + [(name, SHAPES[2]) for name in method_names() if name != "dcc"]
    rows = [row(method, data[shape], *shape) for method, shape in cases]
    print_table(["Method", "Data", "Step, ms", "Speed-up", "Against the limit", "Augmentation"], rows)
