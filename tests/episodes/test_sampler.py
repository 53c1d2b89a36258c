import itertools

import numpy as np
import pytest
from scipy.stats import chisquare, dirichlet

from episodes.config import EpisodeShape
from episodes.errors import InputError
from episodes.sampling.sampler import EpisodeSampler, labelled_part
from episodes.seeding import distinct, uniforms
from episodes.splits import Pool


def pool(*sizes):
    """Row `r` is of class `r // 100`."""
    return Pool("the pool", {f"c{label}": 100 * label + np.arange(size) for label, size in enumerate(sizes)})


@pytest.mark.parametrize("seed", range(10))
def test_episodes_are_well_formed(seed):
    rng = np.random.default_rng(seed)
    way, shot, query = rng.integers([2, 1, 1], 10).tolist()
    episodes = EpisodeSampler(pool(*rng.integers(shot + query, 30, 12)), EpisodeShape(way, shot, query), seed).draw(
        range(20)
    )
    for support, support_labels, _, queries, query_labels in zip(*episodes, strict=True):
        assert len({*support, *queries}) == way * (shot + query)
        assert np.bincount(support_labels).tolist() == [shot] * way
        assert np.bincount(query_labels).tolist() == [query] * way
        pairs = set(zip(np.r_[support, queries] // 100, np.r_[support_labels, query_labels], strict=True))
        assert len(pairs) == len({true for true, _ in pairs}) == way


@pytest.mark.parametrize("more", [{}, {"imbalance": 1, "unlabelled": 2}, {"labelled": 0.5, "unlabelled": 2}])
def test_an_episode_depends_on_its_number_alone(monkeypatch, more):
    sampler = EpisodeSampler(pool(*range(10, 19)), EpisodeShape(5, 1, 3, **more), seed=0, splits=4)
    monkeypatch.setattr("episodes.sampling.sampler.AT_A_TIME", 500)
    assert np.array_equal(np.hstack(sampler.draw(range(3, 30))), [np.hstack(sampler.draw(n))[0] for n in range(3, 30)])


def test_every_order_of_distinct_numbers_is_as_likely():
    picks = distinct(uniforms(0, "test", range(6000), 3), 5)
    orders, counts = np.unique(picks, axis=0, return_counts=True)
    assert orders.tolist() == list(map(list, itertools.permutations(range(5), 3)))
    assert chisquare(counts).pvalue > 0.01


def test_images_are_drawn_evenly_and_a_querys_place_hides_its_class():
    episodes = EpisodeSampler(pool(*[10] * 8), EpisodeShape(4, 1, 3), seed=0).draw(range(2000))
    assert chisquare(np.unique(episodes.support, return_counts=True)[1]).pvalue > 0.01
    assert chisquare(np.bincount(episodes.query_labels[:, 0])).pvalue > 0.01


def test_a_small_class_is_named_and_left_out(caplog):
    episodes = EpisodeSampler(pool(9, 3, 9), EpisodeShape(2, 2, 3), seed=0).draw(range(20))
    assert set(episodes.support.ravel() // 100) == {0, 2}
    assert "need 5 images a class: c1 has 3" in caplog.text
    with pytest.raises(InputError, match=r"need 5 images a class.*c1 has 3"):
        EpisodeSampler(pool(9, 3, 9), EpisodeShape(3, 2, 3), seed=0)


def query_counts(episodes):
    return np.stack([np.bincount(labels, minlength=5) for labels in episodes.query_labels])


def test_imbalanced_counts_follow_dirichlets_law():
    episodes = EpisodeSampler(pool(*[90] * 6), EpisodeShape(5, 1, 15, imbalance=2), seed=0).draw(range(2000))
    assert np.array_equal(
        episodes.queries // 100, np.take_along_axis(episodes.support // 100, episodes.query_labels, 1)
    )
    assert query_counts(episodes).mean(0) / 75 == pytest.approx([0.2] * 5, abs=0.01)
    assert query_counts(episodes).std() / 75 == pytest.approx(dirichlet([2] * 5).var()[0] ** 0.5, rel=0.03)


@pytest.mark.parametrize(("size", "largest"), [(90, 75), (21, 20)])
def test_one_class_has_every_query_that_it_has_room_for(size, largest):
    episodes = EpisodeSampler(pool(*[size] * 6), EpisodeShape(5, 1, 15, imbalance=0), seed=0).draw(range(50))
    assert set(query_counts(episodes).max(1)) == {largest}
    assert set(query_counts(episodes).argmax(1)) == set(range(5))
    assert all(len(set(rows)) == 80 for rows in episodes.rows)


@pytest.mark.parametrize("labelled", [1, 0.6])
def test_no_image_comes_twice_from_classes_of_unequal_size(labelled):
    shape = EpisodeShape(3, 2, 3, imbalance=0.5, unlabelled=3, distractors=1, labelled=labelled)
    episodes = EpisodeSampler(classes := pool(8, 9, 12, 30, 8), shape, seed=0).draw(range(500))
    assert all(len(set(rows)) == shape.images for rows in episodes.rows)
    assert set(episodes.rows.ravel()) == set(classes.rows)
    assert np.array_equal(
        episodes.queries // 100, np.take_along_axis(episodes.support[:, ::2], episodes.query_labels, 1) // 100
    )


@pytest.mark.parametrize("distractors", [0, 3])
def test_semi_supervised_episodes_keep_to_the_labelled_share(distractors):
    classes, shape = pool(*[30] * 9), EpisodeShape(4, 2, 3, unlabelled=5, distractors=distractors, labelled=0.4)
    episodes = EpisodeSampler(classes, shape, seed=1).draw(range(300))
    labelled = set(np.concatenate(labelled_part(classes, shape, seed=1)))
    assert len(labelled) == 9 * 12
    assert {*episodes.support.ravel(), *episodes.queries.ravel()} == labelled
    assert set(episodes.unlabelled.ravel()) == set(classes.rows) - labelled
    for support, unlabelled in zip(episodes.support // 100, episodes.unlabelled // 100, strict=True):
        assert np.unique(unlabelled, return_counts=True)[1].tolist() == [5] * (4 + distractors)
        assert set(support) <= set(unlabelled)
    assert len(set(EpisodeSampler(classes, shape, 1, splits=10).draw(range(300)).support.ravel())) > 2 * len(labelled)


def test_a_labelled_share_that_is_too_small_is_named():
    with pytest.raises(InputError, match="in its labelled 10%"):
        EpisodeSampler(pool(30, 30), EpisodeShape(2, 2, 3, labelled=0.1), seed=0)
