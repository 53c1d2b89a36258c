import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from episodes.errors import InputError
from tests.flat.test_train import FLAGS
from tests.helpers import printed, refusal
from tpn.cli import flat
from tpn.flat.compare import plan_comparison
from tpn.flat.config import method_names
from tpn.recipes import shipped_recipes


def test_a_comparison_gives_a_table_and_a_figure_and_resumes(capsys):
    Path("mine.yaml").write_text("a | b: {method: fixmatch, options: {threshold: 0.1}}")
    command = [*FLAGS, "--compare", "supervised,mine.yaml", "--steps", 6, "--out", "out", "--seeds"]
    first, _ = printed(flat, capsys, *command, 1)
    assert "--resume" in refusal(flat, capsys, *command, 2)
    second, notes = printed(flat, capsys, *command, 2, "--resume")
    assert notes.count("Resuming at step 6") == 2
    errors = second["variants"]["a | b"]["errors"]
    assert errors[:1] == first["variants"]["a | b"]["errors"]
    assert f"| a \\| b | {np.mean(errors):.2f} ± {np.std(errors, ddof=1):.2f} |" in Path("out/comparison.md").read_text(
        "utf-8"
    )
    assert "used" in json.loads(Path("out/a-b/seed-1/metrics.jsonl").read_text().splitlines()[0])
    with Image.open("out/comparison.png") as figure:
        assert figure.height > 600


def test_a_sweep_is_plotted_and_its_table_shows_the_budget(capsys):
    result, _ = printed(flat, capsys, *FLAGS, "--compare", "steps=2,4", "--seeds", 1, "--out", "out")
    rows = list(csv.DictReader(Path("out/comparison.csv").read_text("utf-8-sig").splitlines()))
    assert [(row[""], row["Steps"], row["Network"]) for row in rows] == [
        (f"steps={n}", n, "fast, width 16") for n in "24"
    ]
    assert float(rows[1]["Test error, %"]) == pytest.approx(result["variants"]["steps=4"]["error"], abs=1e-4)
    assert float(rows[0]["Seconds a run"]) > 0 and "protocol grey" in Path("out/comparison.tex").read_text("utf-8")
    assert Path("out/sweep.png").exists()
    printed(flat, capsys, *FLAGS, "--compare", "steps=2,4", "--seeds", 1, "--out", "out", "--resume")
    assert list(csv.DictReader(Path("out/comparison.csv").read_text("utf-8-sig").splitlines())) == rows


@pytest.mark.parametrize("name", sorted(shipped_recipes("flat/compare").keys() - {"wct-additions"}))
def test_shipped_comparisons_run_under_their_papers_protocol(name):
    variants = plan_comparison([name], 1, "paper", {})
    assert len(variants) > 1 and {variant.protocol for variant in variants} == {f"paper-{name.split('-')[0]}"}


@pytest.mark.parametrize("recipe", [None, "photos-long", "paper-dcc", "paper-wct"])
def test_every_method_and_a_users_own_take_one_protocol(recipe):
    Path("mine.py").write_bytes((Path(__file__).parents[2] / "tpn/flat/methods/entropy.py").read_bytes())
    configs = [variant.plans[0].config for variant in plan_comparison([*method_names(), "mine.py"], 1, recipe, {})]
    assert len({repr((each.network, each.steps, each.unlabelled_batch, each.optimiser)) for each in configs}) == 1


@pytest.mark.parametrize("name", ["sweep.png", "comparison.csv"])
def test_a_users_file_is_not_overwritten(name, capsys):
    Path(name).write_text("mine")
    assert name in refusal(flat, capsys, "--compare", "supervised,dcc", "--out", ".", "--resume")


def test_a_recipe_may_not_favour_a_method_but_a_variant_may_differ():
    Path("recipe.yaml").write_text("base: grey\ncases: [{for_methods: [dcc], steps: 9000}]")
    with pytest.raises(InputError, match="would differ in steps"):
        plan_comparison(["supervised,dcc"], 1, "recipe.yaml", {})
    Path("both.yaml").write_text("a: {method: dcc, steps: 10}\nb: {method: supervised, steps: 10}")
    assert len(plan_comparison(["both.yaml"], 1, "recipe.yaml", {})) == 2
    assert len(plan_comparison(["wct-additions"], 1, None, {})) == 3
    Path("mine.yaml").write_text("long: {steps: 9000}")
    assert [variant.settings["steps"] for variant in plan_comparison(["supervised,mine.yaml"], 1, None, {})] == [
        1500,
        9000,
    ]
