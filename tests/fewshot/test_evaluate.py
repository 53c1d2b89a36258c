import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from episodes.catalog import open_store
from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.sampling.sampler import EpisodeSampler
from episodes.splits import split_by_class
from tests.helpers import error, pattern_images, save_arrays
from tpn.encoders.embedding import embed_store
from tpn.encoders.source import EncoderSource
from tpn.fewshot import entrant
from tpn.fewshot.config import EvalConfig
from tpn.fewshot.evaluate import evaluate
from tpn.fewshot.scoring import embed, mean_and_interval
from tpn.fewshot.trained import Trained, newest_run


def new_classes(trained, store, split):
    return entrant.new_classes(store, split, trained.model.encoder.seen, store.fingerprint == trained.fingerprint)


def test_the_result_is_that_of_running_each_episode_from_its_pixels(run, device, tmp_path):
    images, labels = pattern_images(8, seed=5)
    images[::2] = np.random.default_rng(0).integers(256, size=images[::2].shape)  # so that episodes differ
    np.savez(tmp_path / "hard.npz", images=images, labels=labels)
    result = evaluate(EvalConfig(run=str(run), data="hard.npz", episodes=30, seed=3), device)
    trained, store = Trained.load(run), open_store("hard.npz")
    episodes = EpisodeSampler(new_classes(trained, store, "test")[1], EpisodeShape(3, 2, 4), seed=3).draw(range(30))
    accuracies = []
    for support, support_labels, _, queries, query_labels in zip(*episodes, strict=True):
        pixels = torch.from_numpy(images[np.r_[support, queries]]).permute(0, 3, 1, 2).double()
        known, unknown = trained.model.double()(pixels).split([6, 12])
        scores = trained.model.head(known, torch.eye(3).double()[support_labels], unknown)
        accuracies.append(100 * np.mean(scores.argmax(1).numpy() == query_labels))
    assert 34 < result.accuracy < 90
    assert result.accuracy == pytest.approx(np.mean(accuracies), abs=0.3)


def test_the_interval():
    assert mean_and_interval(np.array([40.0, 60, 40, 60])) == pytest.approx((50, 1.96 * 10 / 2))


def test_new_classes_are_learned_from_their_support(run):
    assert evaluate(EvalConfig(run=str(run), episodes=50)).accuracy > 90


def test_noise_scores_chance(run):
    images = np.random.default_rng(0).integers(256, size=(3000, 28, 28), dtype=np.uint8)
    np.savez("noise.npz", images=images, labels=np.arange(3000) % 100)
    result = evaluate(EvalConfig(run=str(run), data="noise.npz", way=5, episodes=500))
    assert abs(result.accuracy - 20) < 2 * result.ci95 < 2


def test_an_images_features_do_not_depend_on_its_batch(run, patterns):
    model, store = Trained.load(run).model.encoder, open_store(patterns)
    assert error(embed(model, store, np.arange(3)).vectors, embed(model, store, np.arange(200)).vectors[:3]) < 1e-3


def test_features_are_cached_for_the_same_weights_only(run, patterns, caplog):
    caplog.set_level("INFO")
    store, rows, cpu = open_store(patterns), np.arange(17), torch.device("cpu")
    first, second = (embed_store(EncoderSource(run), store, rows, cpu) for _ in range(2))
    assert caplog.text.count("Embedding") == 1 and torch.equal(first.sigma, second.sigma)
    trained = Trained.load(run)
    assert error(first.sigma, embed(trained.model.encoder, store, rows).sigma) < 0.02  # perhaps in bfloat16
    trained.model.encoder.network[0].norm.running_mean += 1
    trained.save(Path("other.safetensors"))
    embed_store(EncoderSource("other.safetensors"), store, rows, cpu)
    assert "Embedding 17 new" in caplog.messages[-1]


def test_other_data_is_converted_and_used_whole(run, tmp_path):
    other = save_arrays(tmp_path / "other.npz", classes=7, prefix="other", size=40, channels=3, seed=1)
    assert evaluate(EvalConfig(run=str(run), data=other, episodes=5)).classes == 7


@pytest.mark.parametrize("disguise", ["renamed", "other images"])
def test_seen_classes_are_never_scored(run, patterns, tmp_path, disguise):
    options = {"prefix": "alias"} if disguise == "renamed" else {"seed": 9}
    store = open_store(save_arrays(tmp_path / "again.npz", classes=30, **options))
    numbers = {name.split()[-1] for name in new_classes(Trained.load(run), store, "test")[1].classes}
    assert numbers == {name.split()[-1] for name in split_by_class(open_store(patterns))["test"].classes}


def test_a_training_image_inside_a_new_class_is_left_out(run, patterns):
    own = open_store(patterns)
    images, labels = pattern_images(5, seed=2)
    images[7] = own.images[split_by_class(own)["train"].rows[0]]
    np.savez("mixed.npz", images=images, labels=labels)
    assert set(new_classes(Trained.load(run), open_store("mixed.npz"), "test")[1].rows) == set(range(60)) - {7}


def test_data_with_only_seen_classes_is_refused(run, patterns):
    own = open_store(patterns)
    rows = split_by_class(own)["train"].rows
    np.savez("seen.npz", images=own.images[rows], labels=own.labels[rows])
    with pytest.raises(InputError, match="the run trained on"):
        evaluate(EvalConfig(run=str(run), data="seen.npz"))


def test_the_same_images_in_another_order_score_the_same(run):
    images, labels = pattern_images(6, seed=4)
    np.savez("first.npz", images=images, labels=labels)
    order = np.random.default_rng(0).permutation(len(labels))
    np.savez("second.npz", images=images[order], labels=labels[order])
    first, second = (evaluate(EvalConfig(run=str(run), data=data, episodes=40)) for data in ("first.npz", "second.npz"))
    assert first.accuracy == second.accuracy


def test_another_programs_model_is_not_the_newest_run(run):
    shutil.copytree(run, "runs/ours")
    Path("runs/theirs").mkdir()
    save_file({"weight": torch.zeros(1)}, "runs/theirs/model.safetensors")
    assert newest_run() == Path("runs/ours")
