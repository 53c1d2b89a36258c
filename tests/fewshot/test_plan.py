import numpy as np
import pytest
import torch

from tests.helpers import save_arrays
from tpn.fewshot.plan import make_plan
from tpn.fewshot.train import new_model, train


def test_the_same_seed_gives_every_model_the_same_episodes(quick):
    def episodes(**changes):
        return np.hstack(make_plan("paper", quick | changes).samplers[0].draw(range(5)))

    assert np.array_equal(episodes(), episodes(model={"neighbours": 5, "learn_alpha": True}, size=32))
    assert not np.array_equal(episodes(), episodes(seed=1))


def test_training_and_validation_draw_from_different_classes(quick):
    plan = make_plan(None, quick)
    training, validation = (
        set(plan.store.labels[np.concatenate(s.classes)]) for s in (plan.samplers[0], plan.validation)
    )
    assert (len(training), len(validation), training & validation) == (19, 5, set())


def test_flags_override_the_recipe_key_by_key(quick):
    config = make_plan("paper", quick | {"model": {"alpha": 0.5}}).config
    assert (config.model.alpha, config.model.neighbours, config.phases[0].optimiser.schedule) == (0.5, 20, "halving")


def test_without_a_card_nothing_is_mirrored(quick):
    assert make_plan(None, quick).config.mirror is False


@pytest.mark.parametrize(("size", "channels"), [(8, 1), (32, 3), (64, 1)])
def test_the_default_recipe_fits_itself_to_little_data(quick, tmp_path, size, channels, device):
    data = save_arrays(tmp_path / "little.npz", classes=6, each=3, size=size, channels=channels)
    plan = make_plan(None, quick | {"data": data, "way": 2, "shot": 1, "query": 2, "steps": 3})
    assert plan.store.size == max(size, 28)
    assert train(plan, device=device).finished


def test_the_longest_recipe_is_for_very_many_labelled_images(monkeypatch):
    (
        monkeypatch.setattr("tpn.fewshot.plan.MANY_IMAGES", 30),
        monkeypatch.setattr("tpn.fewshot.plan.VERY_MANY_IMAGES", 30),
    )
    settings = {"data": save_arrays("many.npz", 8, size=52, channels=3), "way": 2, "shot": 1, "query": 2}
    assert make_plan(None, settings).recipe == "photos-large"
    assert make_plan(None, settings | {"labelled": 0.5}).recipe == "photos-long"


@pytest.mark.parametrize("seed", range(6))
def test_the_papers_model_starts_with_a_graph_that_carries_labels(seed):
    data = save_arrays("colour.npz", 15, each=2, size=84, channels=3)
    model = new_model(make_plan("paper", {"data": data, "seed": seed, "shot": 1, "query": 1}))
    support, queries = model(torch.rand(20, 3, 84, 84) * 255).split([5, 15])
    scores = model.head(support, torch.eye(5), queries)
    torch.nn.functional.cross_entropy(scores, torch.arange(15) % 5).backward()
    assert scores.min() > 0.01
    assert model.encoder.network[0].conv.weight.grad.norm() > 1e-4
