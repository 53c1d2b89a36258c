"""Each head against a plain float64 version of one episode, and what all heads promise."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.neighbors import NearestCentroid, kneighbors_graph
from sklearn.preprocessing import normalize

from tests.helpers import error
from tests.test_graph import plain_scores
from tpn.encoders.features import Features
from tpn.fewshot.config import HEADS
from tpn.fewshot.head import Head, load_head
from tpn.plugins import shipped_names

WAY, SHOT = 4, 2
EVERY_HEAD = pytest.mark.parametrize("name", shipped_names(HEADS))


def episodes(*counts, dim=80, spread=1.5, dtype=torch.float64):
    """Three episodes: the support, its one-hot labels, and a part for each count. Node `n` is of class `n % WAY`."""
    centres = torch.randn(3, WAY, dim, dtype=dtype)
    support, *parts = (
        Features(
            centres[:, torch.arange(count) % WAY] + spread * torch.randn(3, count, dim, dtype=dtype),
            0.4 + 0.03 * torch.rand(3, count, dtype=dtype),
        )
        for count in (WAY * SHOT, *counts)
    )
    return support, torch.eye(WAY, dtype=dtype).repeat(3, SHOT, 1), *parts


def means(z, one_hot):
    return one_hot.T @ z / one_hot.sum(0)[:, None]


def plain_soft_kmeans(head, z, one_hot):
    z = normalize(z)
    centres = means(z[: len(one_hot)], one_hot)
    for _ in range(head.steps + 1):
        q = softmax(-head.temperature * cdist(z[len(one_hot) :], centres, "sqeuclidean"), 1)
        centres = means(z, np.vstack([one_hot, q]))
    return q


def plain_pt_map(head, z, one_hot):
    z = normalize(np.sign(z) * abs(z) ** head.power)
    centres = means(z[: len(one_hot)], one_hot)
    for _ in range(head.steps + 1):
        q = np.exp(-head.temperature * cdist(z[len(one_hot) :], centres, "sqeuclidean"))
        for _ in range(500):
            q /= q.sum(1, keepdims=True)
            q *= len(q) / WAY / q.sum(0)
        centres += head.rate * (means(z, np.vstack([one_hot, q])) - centres)
    return q


def plain_label_propagation(head, z, one_hot):
    sigma, seeds = (
        np.full(len(z), head.sigma / z.shape[1] ** 0.5),
        np.pad(one_hot, ((0, len(z) - len(one_hot)), (0, 0))),
    )
    return plain_scores(normalize(z), sigma, seeds, head.neighbours, head.alpha)[len(one_hot) :]


def plain_context_graph(head, z, one_hot):
    z = normalize(z)
    u = normalize(z + head.stretch * (z - z.mean(0)) @ np.cov(z.T, bias=True))
    return 25 / SHOT**0.5 * plain_label_propagation(head, u, one_hot)


def plain_graph_kmeans(head, z, one_hot):
    z = normalize(z)
    weights = np.exp(-cdist(z, z, "sqeuclidean") / (2 * head.sigma**2))
    kept = weights >= np.sort(weights)[:, [-head.neighbours]]
    weights *= (kept | kept.T) & ~np.eye(len(z), dtype=bool)
    z = normalize(np.linalg.inv(np.eye(len(z)) - head.alpha * weights / np.outer(*[weights.sum(1) ** 0.5] * 2)) @ z)
    q = np.zeros((len(z) - len(one_hot), WAY))
    for _ in range(head.steps + 1):
        everyone = np.vstack([one_hot, q])
        centres = everyone.T @ z / (everyone.sum(0) + head.shrinkage)[:, None]
        logits = -head.temperature * cdist(z[len(one_hot) :], centres, "sqeuclidean") + head.crowding * np.log(
            q.sum(0) + 8
        )
        q = softmax(logits, 1)
    return softmax(0.4 * logits, 1)


def plain_tim(head, z, one_hot):
    def entropy(p):
        alpha = getattr(head, "alpha", None)
        return (1 - (p**alpha).sum(-1)) / (alpha - 1) if alpha else -(p * p.log()).sum(-1)

    z, one_hot = torch.tensor(normalize(z)), torch.tensor(one_hot)
    centres = means(z[: len(one_hot)], one_hot).requires_grad_()
    optimiser = torch.optim.Adam([centres], head.lr)
    for _ in range(head.steps + 1):
        p = (head.temperature * torch.cosine_similarity(z[:, None], centres, dim=2)).softmax(1)
        fit, q = -(one_hot * p[: len(one_hot)].log()).sum(1).mean(), p[len(one_hot) :]
        optimiser.zero_grad()
        (
            head.support_weight * fit + getattr(head, "entropy_weight", 1) * entropy(q).mean() - entropy(q.mean(0))
        ).backward()
        optimiser.step()
    return q


def shifted(z, count):
    z = normalize(z)
    return np.vstack([z[:count], z[count:] + z[:count].mean(0) - z[count:].mean(0)])


def plain_bd_cspn(head, z, one_hot):
    count = len(one_hot)
    z = normalize(shifted(z, count))
    cosines = z @ normalize(means(z[:count], one_hot)).T
    p, prototypes = softmax(10 * cosines, 1), []
    for c in range(WAY):
        guessed = sorted((row for row in range(count, len(z)) if p[row].argmax() == c), key=lambda row: -p[row, c])
        rows = [*np.flatnonzero(one_hot[:, c]), *guessed[: head.confident]]
        prototypes.append(softmax(10 * cosines[rows, c]) @ z[rows])
    return softmax(10 * z[count:] @ normalize(prototypes).T, 1)


def plain_laplacian_shot(head, z, one_hot):
    z, count = shifted(z, len(one_hot)), len(one_hot)
    p = softmax(10 * normalize(z) @ normalize(means(z[:count], one_hot)).T, 1)
    prototypes = [(p[:, [c]] * z)[p.argmax(1) == c].mean(0) for c in range(WAY)]
    distances, graph = cdist(z[count:], prototypes, "sqeuclidean"), kneighbors_graph(z[count:], head.neighbours)
    y = softmax(-distances, 1)
    for _ in range(head.steps):
        y = softmax(head.weight * graph @ y - distances, 1)
    return y


@pytest.mark.parametrize("dim", [20, 300])  # 300 is more than the nodes need, and is compressed
@pytest.mark.parametrize(
    ("name", "options", "plain", "gives_logits"),
    [
        ("soft_kmeans", {}, plain_soft_kmeans, True),
        ("graph_kmeans", {"sigma": 0.4, "alpha": 0.5}, plain_graph_kmeans, True),
        ("bd_cspn", {"confident": 3, "temperature": 10}, plain_bd_cspn, True),
        ("laplacian_shot", {}, plain_laplacian_shot, True),
        ("pt_map", {"power": 0.5}, plain_pt_map, False),
        ("label_propagation", {"neighbours": 6}, plain_label_propagation, False),
        ("context_graph", {"neighbours": 6}, plain_context_graph, False),
        ("tim", {"lr": 0.003, "steps": 15}, plain_tim, True),
        ("alpha_tim", {"lr": 0.003, "steps": 15}, plain_tim, True),
    ],
)
def test_a_head_matches_its_plain_version(name, options, plain, gives_logits, dim, device):
    head, (support, one_hot, queries) = load_head(name, options).to(device).double(), episodes(21, dim=dim, spread=2.5)
    known, unknown = (Features(part.vectors.to(device), part.sigma.to(device)) for part in (support, queries))
    with torch.no_grad():
        scores = head(known, one_hot.to(device), unknown)
    for place, z in enumerate(Features.join([support, queries]).vectors.numpy()):
        expected = plain(head, z, one_hot[place].numpy())
        assert error(scores[place].softmax(1) if gives_logits else scores[place], expected) < 2e-3


@pytest.mark.parametrize("name", ["alpha_tim", "graph_kmeans", "graph_ridge", "label_propagation", "soft_kmeans"])
def test_a_direction_that_all_features_share_does_no_harm(name):
    support, one_hot, queries = episodes(80, spread=2)
    known, unknown = (Features(part.vectors + 6) for part in (support, queries))
    right = [
        (load_head(each)(known, one_hot, unknown).argmax(2) == torch.arange(80) % WAY).sum()
        for each in (name, "prototypes")
    ]
    assert right[0] >= right[1]


def test_the_context_graph_learns_a_graph_that_beats_its_fixed_one():
    head, labels = load_head("context_graph").double(), (torch.arange(40) % WAY).repeat(3)
    optimiser = torch.optim.Adam(head.parameters(), 0.01)

    def loss(episode):
        return torch.nn.functional.cross_entropy(head(*episode).flatten(0, 1), labels)

    for _ in range(40):
        loss(episodes(40, spread=3)).backward()
        optimiser.step(), optimiser.zero_grad()
    fresh = [episodes(40, spread=3) for _ in range(10)]
    learned, head.learned = sum(map(loss, fresh)), False
    assert learned < sum(map(loss, fresh))


def test_prototypes_are_scikit_learns_nearest_centroids():
    support, one_hot, queries = episodes(50, spread=6)
    expected = NearestCentroid().fit(support.vectors[0], one_hot[0].argmax(1)).predict(queries.vectors[0])
    assert np.array_equal(load_head("prototypes")(support, one_hot, queries)[0].argmax(1), expected)


@EVERY_HEAD
@pytest.mark.parametrize("distinct", [40, 3])
def test_shuffling_the_queries_only_shuffles_the_scores(name, distinct):
    """With three distinct images among 40, every node's neighbours are chosen among ties."""
    (support, one_hot, queries), order = episodes(40, dim=16), torch.randperm(40)
    before, after = (
        load_head(name).double()(support, one_hot, Features(queries.vectors[:, rows], queries.sigma[:, rows]))
        for rows in (torch.arange(40) % distinct, order % distinct)
    )
    assert error(after, before[:, order]) < 1e-6


@EVERY_HEAD
@torch.no_grad()
def test_clear_classes_are_found_with_queries_together_or_alone(name):
    head, (support, one_hot, unlabelled, queries) = (
        load_head(name),
        episodes(24, 12, spread=0.5, dtype=torch.float32),
    )
    for scores in (head(support, one_hot, queries), head.alone(support, one_hot, unlabelled, queries)):
        assert torch.equal(scores.argmax(2), (torch.arange(12) % WAY).expand(3, -1))


@EVERY_HEAD
@torch.no_grad()
def test_a_query_that_is_alone_sees_no_other(name):
    head, (support, one_hot, unlabelled, queries) = load_head(name).double(), episodes(12, 3, dim=16)
    first = head.alone(support, one_hot, unlabelled, queries.split(1)[0])
    assert error(head.alone(support, one_hot, unlabelled, queries)[:, :1], first) < 1e-4


@EVERY_HEAD
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_copies_of_one_image_give_finite_scores(name, value):
    support, one_hot, queries = episodes(9, dim=200, dtype=torch.float32)
    support.vectors.fill_(value), queries.vectors.fill_(value)
    assert load_head(name)(support, one_hot, queries).isfinite().all()


@pytest.mark.parametrize("neighbours", [2, 5, 20, 38, 39, 100])
@pytest.mark.parametrize("copies", [False, True])
def test_sharing_the_solve_gives_what_a_graph_for_each_query_gives(neighbours, copies):
    head = load_head("tpn", {"neighbours": neighbours, "alpha": 0.99})
    head.learn_alpha()
    head.double()
    support, one_hot, unlabelled, queries = episodes(30, 9, dim=4, spread=1)
    parts = (support, unlabelled, queries)
    if copies:  # whole numbers, so that ties are exact
        parts = [Features(part.vectors.round().clamp(-1, 1), torch.ones_like(part.sigma)) for part in parts]
    inputs = [parts[1].vectors.requires_grad_(), parts[2].sigma.requires_grad_(), head.alpha_logit]
    ours, plain = (alone(head, parts[0], one_hot, *parts[1:]) for alone in (type(head).alone, Head.alone))
    assert error(ours, plain) < 1e-5
    for gradients in zip(
        *(torch.autograd.grad(scores.square().sum(), inputs) for scores in (ours, plain)), strict=True
    ):
        assert error(*gradients) < 1e-3


def test_a_learned_alpha_gets_a_gradient_and_stays_under_one():
    head = load_head("tpn", {"alpha": 0.9})
    head.learn_alpha()
    head(*episodes(8, dtype=torch.float32)).sum().backward()
    assert head.learned_alpha == pytest.approx(0.9)
    assert head.alpha_logit.grad > 0
    head.alpha_logit.data.fill_(100)
    assert head.spread < 1
