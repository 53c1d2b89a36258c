"""The manual's examples. Blocks marked `python` are run; those marked `py` need files or packages from elsewhere."""

import re
from pathlib import Path

import pytest

from tests.helpers import printed
from tpn.cli import evaluate, flat

DOCS = Path(__file__).parents[1] / "docs"


def example(page, place=-1):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[place]


def test_few_shot_from_python(capsys):
    exec(example("fewshot.md"), {})
    assert 50 < float(capsys.readouterr().out) <= 100


def test_a_data_set_becomes_a_store():
    exec(example("learn2learn.md"), names := {})
    assert names["store"].images.shape == (40, 32, 32, 3)


@pytest.mark.parametrize("weight", [0, 3])
def test_a_method_in_one_file_of_the_users(capsys, weight):
    Path("pi_model.py").write_text(example("flat.md"), "utf-8")
    result, _ = printed(flat, capsys, "--method", "pi_model.py", "--options.weight", weight, "--steps", 30)
    assert f"weight: {weight}" in Path(result["run"], "config.yaml").read_text("utf-8")
    assert result["error"] < 70


def test_a_head_in_one_file_of_the_users(run, capsys):
    Path("neighbour.py").write_text(example("fewshot.md", 0), "utf-8")
    result, _ = printed(evaluate, capsys, "--run", run, "--head", "neighbour.py:temperature=30", "--episodes", 20)
    assert result["accuracy"] > 90 and result["scores"][0]["kind"] == "inductive"


def test_the_estimator(capsys):
    exec(example("predict.md"), {})
    assert min(map(float, capsys.readouterr().out.split())) > 0.85
