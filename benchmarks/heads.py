"""Each head on the same cached features and episodes as its peer, with 15 queries a class.

Features are noisy clusters of 256 numbers, made so that easyfsl's power transform leaves them of unit length.
"""

import numpy as np
import torch
from easyfsl.methods import BDCSPN, PTMAP, TIM, LaplacianShot, PrototypicalNetworks

from benchmarks.stock import StockPropagation
from benchmarks.timing import in_turns, print_table
from episodes.config import EpisodeShape
from episodes.sampling.sampler import Episodes, EpisodeSampler
from episodes.splits import Pool
from tpn.cli.process import keep_freed_memory
from tpn.clusters import unit
from tpn.encoders.features import Features
from tpn.fewshot.head import load_head
from tpn.fewshot.scoring import episode_accuracies

CLASSES, EACH, DIM = 100, 120, 256
EPISODES = {(2, 1): 600, (5, 5): 600, (5, 50): 100, (20, 5): 50, (100, 5): 3}  # by way and shot
PEER_EPISODES = 1 / 20  # of those
AS_EASYFSL = {
    "tim": {"support_weight": 1, "entropy_weight": 0.1, "temperature": 10, "lr": 1e-4, "steps": 50},
    "pt_map": {"power": 0.5, "temperature": 10, "rate": 0.2, "steps": 10},
}
PEERS = {  # the first three are the same methods, and the others their nearest relatives
    "prototypes": PrototypicalNetworks,
    "tim": TIM,
    "pt_map": PTMAP,
    "alpha_tim": TIM,
    "soft_kmeans": BDCSPN,
    "graph_kmeans": LaplacianShot,
    "tpn": StockPropagation,
    "label_propagation": StockPropagation,
}


@torch.no_grad()
def peer_accuracies(peer, vectors, episodes):
    accuracies = []
    for support, labels, _, queries, truth in zip(*map(torch.from_numpy, episodes), strict=True):
        peer.process_support_set(vectors[support], labels)
        accuracies.append(100 * float((peer(vectors[queries]).argmax(1) == truth).float().mean()))
    return np.array(accuracies)


def contenders(name, z):
    """Two functions from episodes to their accuracies."""
    head, peer, z = load_head(name, AS_EASYFSL.get(name)), PEERS[name](), z**2 if name == "pt_map" else z
    features, rows = Features(z, torch.full([len(z)], 0.4 / DIM**0.5)), np.arange(len(z))
    return lambda some: episode_accuracies([head], features, rows, some)[0], lambda some: peer_accuracies(peer, z, some)


def first(episodes, count):
    return Episodes._make(part[:count] for part in episodes)


def cell(ours, theirs, episodes):
    counts = np.array([len(episodes.rows), max(1, round(PEER_EPISODES * len(episodes.rows)))])
    mine, other = in_turns([lambda: ours(episodes), lambda: theirs(first(episodes, counts[1]))], 3, 0) / counts
    return f"{1000 * mine:.3g} ({other / mine:.1f}×)"


def run(_):
    keep_freed_memory()
    torch.manual_seed(0)
    noise = torch.randn(CLASSES * EACH, DIM) * (DIM / 5) ** 0.25
    z = unit((torch.randn(CLASSES, DIM).repeat_interleave(EACH, 0) + noise).relu())
    pool = Pool("clusters", {str(label): label * EACH + np.arange(EACH) for label in range(CLASSES)})
    drawn = {shape: EpisodeSampler(pool, EpisodeShape(*shape), 0).draw(range(n)) for shape, n in EPISODES.items()}
    rows = [
        [name, peer.__name__, *(cell(*contenders(name, z), episodes) for episodes in drawn.values())]
        for name, peer in PEERS.items()
    ]
    print_table(["ms an episode (speed-up)", "Peer", *(f"{way}-way {shot}-shot" for way, shot in drawn)], rows)
    rows = []
    for name in list(PEERS)[:3]:
        ours, theirs = (accuracies(first(drawn[5, 5], 100)) for accuracies in contenders(name, z))
        rows.append([name, ours.mean(), theirs.mean(), f"{np.isclose(ours, theirs).mean():.0%}"])
    print_table(["Head", "Accuracy, %", "easyfsl's", "Episodes with the same score"], rows)
