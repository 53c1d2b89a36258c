"""Several runs, trained or scored side by side, and episodes that are saved."""

import csv
from pathlib import Path

import numpy as np
import pytest

import tpn
from episodes.errors import InputError
from tests.helpers import pattern_images, printed, refusal, save_arrays, save_image
from tpn.cli import evaluate, train
from tpn.fewshot import compare
from tpn.fewshot.plan import make_plan


@pytest.fixture
def noisy():
    images, labels = pattern_images(6, each=14, seed=5)
    images[::2] = np.random.default_rng(0).integers(256, size=images[::2].shape)
    np.savez("noisy.npz", images=images, labels=labels, class_names=list("abcdef"))
    return images, labels


def test_heads_are_trained_over_seeds_and_scored_as_tpn_eval_does(quick, capsys, monkeypatch):
    monkeypatch.setattr(compare, "TEST_EPISODES", 20)
    flags = [part for key, value in (quick | {"steps": 2}).items() for part in (f"--{key}", value)]
    result, _ = printed(train, capsys, *flags, "--compare", "prototypes,tpn", "--seeds", 2, "--out", "out")
    expected = [tpn.evaluate(f"out/tpn/seed-{seed}", episodes=20).accuracy for seed in (0, 1)]
    assert result["variants"]["tpn"]["accuracies"] == expected and list(result["variants"]) == ["prototypes", "tpn"]
    assert "| conv4 | 2 |" in Path("out/comparison.md").read_text("utf-8")


def test_heads_share_a_recipe_and_a_setting_with_no_effect_is_refused():
    data = {"data": save_arrays("colour.npz", 15, each=20, channels=3)}
    assert {each.protocol for each in compare.plan_comparison(["prototypes,tpn"], 1, None, data)} == {"photos-episodes"}
    assert len(compare.plan_comparison(["model.alpha=0.5,0.9"], 1, "paper", data)) == 2
    for names, more in (["model.alpha=0.5,0.9"], {"model": {"head": "prototypes"}}), (["tim", "tim:steps=50"], {}):
        with pytest.raises(InputError, match="the same run"):
            compare.plan_comparison(names, 1, "paper", data | more)


def test_few_training_classes_are_warned_of(quick, caplog):
    make_plan(None, {"data": "glyphs"})
    assert "pretrained" not in caplog.text
    make_plan(None, quick | {"data": save_arrays("few.npz", 15)})
    assert "only 5 classes" in caplog.text and "pretrained" in caplog.text


def test_runs_of_other_sizes_are_paired_episode_by_episode(run, quick, noisy, capsys):
    other = tpn.train(**quick | {"steps": 2, "size": 32}, out="other")
    flags = ["--data", "noisy.npz", "--episodes", 30]
    result, _ = printed(evaluate, capsys, "--run", run, "other", *flags, "--out", "both")
    assert [each["accuracy"] for each in result["scores"]] == [
        tpn.evaluate(each, "noisy.npz", episodes=30).accuracy for each in (run, other)
    ]
    header, *rows = csv.reader(Path("both/accuracies.csv").read_text().splitlines())
    gains = np.diff(np.array(rows, float)[:, 1:])
    assert header[2] == "tpn of other, 2-shot" and len(rows) == 30 and gains.any()
    assert [result["scores"][1][name] for name in ("gain", "gain_ci95")] == pytest.approx(
        [gains.mean(), 1.96 * gains.std() / 30**0.5], abs=1e-3
    )
    assert "another --out" in refusal(evaluate, capsys, "--run", run, *flags, "--out", "both")


def test_paired_runs_are_scored_on_what_none_has_seen(run, quick, noisy):
    np.savez(
        "more.npz",
        images=np.vstack([noisy[0], pattern_images(12, each=14, seed=6)[0]]),
        labels=np.arange(18).repeat(14),
    )
    other = tpn.train(**quick | {"steps": 2, "data": "more.npz"})
    with pytest.raises(InputError, match="different data"):
        tpn.evaluate([run, other])
    alone, paired = (tpn.evaluate(runs, "more.npz", episodes=30) for runs in (other, [run, other]))
    assert paired.classes == alone.classes == 5 and paired.scores[1].accuracy == alone.accuracy


def test_saved_episodes_are_found_in_another_layout(run, noisy, capsys):
    first = tpn.evaluate(run, "noisy.npz", shot=[1, 3], episodes=25, imbalance=2, seed=7)
    first.save("saved")
    for row, (image, label) in enumerate(zip(*noisy, strict=True)):
        save_image(Path("folders", "abcdef"[label], f"{999 - row}.png"), image)
    again = tpn.evaluate(run, "folders", episodes_from="saved")
    assert np.array_equal(again.accuracies, first.accuracies) and again.shape == first.shape
    for flags, cause in ("saved", "are not in"), ("saved --shot 1", "their shape"), ("noisy.npz", "no saved episodes"):
        assert cause in refusal(evaluate, capsys, "--run", run, "--episodes_from", *flags.split())
