"""The manual's examples, page by page and in order, on small data and with short runs."""

import importlib.util
import json
import re
import shlex
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from episodes import layouts
from episodes.catalog import open_store
from tests.helpers import pattern_images, printed, save_arrays, save_image
from tpn.cli import data, evaluate, flat, label, predict, train
from tpn.encoders import source

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
RELEASED = [f"tests/released/manual/{path.name}" for path in sorted(ROOT.glob("tests/released/manual/*.md"))]
FILES = {
    "docs/extend.md": ["matching.py", "patches.py", "consistency.py", "manifest.py"],
    "tests/released/manual/extend.md": ["neighbour.py", "pi_model.py", "manifest.py"],
}
COMMAND = re.compile(r"^(tpn-\w+|python -m tpn\.flat) (?!.*--ilsvrc)(.*)", re.MULTILINE)
SHORT = {
    "tpn-train": (train, "--steps 2 --validation_episodes 2"),
    "tpn-eval": (evaluate, "--episodes 2"),
    "python -m tpn.flat": (flat, "--steps 1 --labelled_batch 2 --unlabelled_batch 2"),
    "tpn-predict": (predict, ""),
    "tpn-label": (label, ""),
    "tpn-data": (data, ""),
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def write_files(page):
    for name, code in zip(FILES.get(page, []), blocks(page, "python"), strict=False):
        Path(name).write_text(code, "utf-8")


def run_python(page):
    """Return the variables of each block."""
    results = []
    for code in blocks(page, "python"):
        if "learn2learn" not in code or importlib.util.find_spec("learn2learn"):
            exec(code, names := {"print": lambda *_: None})
            results.append(names)
    return results


@pytest.fixture(scope="module")
def named_data(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("named")
    ten = save_arrays(folder / "ten.npz", 10, each=30, size=16)
    return {
        "mnist": ten,
        "cifar10": ten,
        "miniimagenet": save_arrays(folder / "many.npz", 15, each=20),
        source.DEFAULT_ENCODER: str(run),
        "84": "28",
        "4000": "40",
        "250": "40",
    }


@pytest.fixture
def folders(run, monkeypatch):
    """What the pages name. A small model stands in for the pretrained one."""
    for seed, (name, classes, each) in enumerate([("animals", 12, 25), ("plants", 5, 16), ("examples", 3, 2)]):
        for place, (image, number) in enumerate(zip(*pattern_images(classes, each, seed=seed), strict=True)):
            save_image(Path(name, f"{name} {number}", f"{place}.png"), image)
    for place, image in enumerate(pattern_images(3, 5, seed=2)[0]):
        save_image(Path("photos", f"{place}.png"), image)
    Path("corrections-20270101-093000.csv").write_text("path,label\nphotos/7.png,new\n", "utf-8")
    monkeypatch.setattr(source, "DEFAULT_ENCODER", str(run))


def commands(page):
    return tuple(COMMAND.findall("".join(blocks(page, "sh"))))


@pytest.mark.parametrize("page", {commands(page): page for page in RELEASED + PAGES if commands(page)}.values())
def test_commands(page, folders, named_data, capsys):
    write_files(page)
    for name, line in commands(page):
        command, short = SHORT[name]
        words = [named_data.get(word, word) for word in shlex.split(line, comments=True)]
        if command is label and "--sort" not in words:  # It would serve until it is stopped.
            words += ["--labelled", "examples", "--out", f"{len(line)}.csv"]
        figures, _ = printed(command, capsys, *words, *short.split())
        assert figures and figures.get("finished", True)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python(folders, page):
    first, *rest = run_python(page)
    assert first["classifier"].predict("photos").tolist().count("examples 0") == 5
    assert not rest or (rest[4]["flat"].error < 70 and rest[5]["scores"].shape == (12, 5))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path, folders):
    names = {"__name__": "__main__"}
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["accuracy"] > 60


def test_released_python(folders):
    labelling, estimator, _, classifier, export, store, *_ = run_python("tests/released/manual/python.md")
    assert [row.label for row in labelling["done"].rows].count("examples 0") == 5
    assert (estimator["model"].transduction_ == estimator["truth"][:1500]).mean() > 0.85
    assert classifier["result"].error < 70
    assert export["scores"].shape == (12, 5)
    assert store["store"].images.shape == (40, 32, 32, 3)


def test_the_released_head_works(run, capsys):
    write_files("tests/released/manual/extend.md")
    result, _ = printed(evaluate, capsys, "--run", run, "--head", "neighbour.py:temperature=30", "--episodes", 20)
    assert result["accuracy"] > 90 and result["scores"][0]["kind"] == "inductive"


@pytest.mark.parametrize("page", FILES)
def test_the_method_works(page, capsys):
    write_files(page)
    result, _ = printed(flat, capsys, "--method", FILES[page][-2], "--options.weight", 3, "--steps", 30)
    assert "weight: 3" in Path(result["run"], "config.yaml").read_text("utf-8") and result["error"] < 70


@pytest.mark.parametrize("page", FILES)
def test_the_source_works(page, monkeypatch):
    exec(blocks(page, "python")[-1], vars(reader := ModuleType("manifest")))
    monkeypatch.setattr(layouts, "OWN_FILES", (*layouts.OWN_FILES, reader))
    images, labels = pattern_images(2, 3)
    manifest = {save_image(Path(f"{row}.png"), image): "ab"[labels[row]] for row, image in enumerate(images)}
    Path("set.json").write_text(json.dumps(manifest), "utf-8")
    store = open_store("set.json")
    assert np.array_equal(store.images, images) and np.array_equal(store.labels, labels)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "benchmarks/README.md"])
def test_links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", (ROOT / page).read_text("utf-8")):
        path = (ROOT / page).parent / (target or Path(page).name)
        assert path.is_file()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
