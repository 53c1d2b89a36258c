"""Checks and times the heads that easyfsl also has, on the same cached features and episodes, on a CPU.

    PYTHON benchmarks/heads.py

PYTHON has this package and easyfsl 1.5.0. Episodes are 5-way 5-shot with 15 queries. Features are noisy clusters,
made so that easyfsl's power transform leaves them of unit length, as ours does.
"""

import argparse

import numpy as np
import torch
from easyfsl.methods import PTMAP, TIM, PrototypicalNetworks
from timing import seconds

from episodes.config import EpisodeShape
from episodes.sampler import Episodes, EpisodeSampler
from episodes.splits import Pool
from tpn.cli.process import keep_freed_memory
from tpn.clusters import unit
from tpn.fewshot.features import Features
from tpn.fewshot.head import load_head
from tpn.fewshot.scoring import episode_accuracies

CLASSES, EACH, ROUNDS = 20, 600, 4


def contenders():
    tim = {"support_weight": 1, "entropy_weight": 0.1, "temperature": 10, "lr": 1e-4, "steps": 50}
    pt_map = {"power": 0.5, "temperature": 10, "rate": 0.2, "steps": 10}
    return {
        "prototypes": (load_head("prototypes"), PrototypicalNetworks(), 1),
        "tim": (load_head("tim", tim), TIM(), 1),
        "pt_map": (load_head("pt_map", pt_map), PTMAP(), 2),
    }


@torch.no_grad()
def peer_accuracies(peer, vectors, episodes):
    accuracies = []
    for support, labels, _, queries, truth in zip(*map(torch.from_numpy, episodes), strict=True):
        peer.process_support_set(vectors[support], labels)
        accuracies.append(100 * float((peer(vectors[queries]).argmax(1) == truth).float().mean()))
    return np.array(accuracies)


def compare(head, peer, vectors, episodes):
    """Seconds for each, and the accuracies of each."""
    features, rows = Features(vectors, torch.ones(len(vectors))), np.arange(len(vectors))
    times, ours, theirs = np.zeros(2), [], []
    for part in map(Episodes._make, zip(*(np.array_split(each, ROUNDS) for each in episodes), strict=True)):
        times[0] += seconds(lambda part=part: ours.extend(episode_accuracies([head], features, rows, part)[0]))
        times[1] += seconds(lambda part=part: theirs.extend(peer_accuracies(peer, vectors, part)))
    return times, np.array(ours), np.array(theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--dim", type=int, default=256)
    options = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    noise = torch.randn(CLASSES * EACH, options.dim) * (options.dim / 5) ** 0.25
    z = unit((torch.randn(CLASSES, options.dim).repeat_interleave(EACH, 0) + noise).relu())
    pool = Pool("clusters", {str(label): label * EACH + np.arange(EACH) for label in range(CLASSES)})
    episodes = EpisodeSampler(pool, EpisodeShape(), seed=0).draw(range(options.episodes))
    print(
        "| Head | tpn, s | easyfsl, s | Speed-up | Accuracy, % | Episodes with the same score |"
        + "\n"
        + "|---" * 6
        + "|"
    )
    for name, (head, peer, power) in contenders().items():
        compare(head, peer, z**power, Episodes._make(part[: 2 * ROUNDS] for part in episodes))  # to warm up
        (mine, other), ours, theirs = compare(head, peer, z**power, episodes)
        scores = f"{ours.mean():.2f} and {theirs.mean():.2f} | {np.isclose(ours, theirs).mean():.1%}"
        print(f"| {name} | {mine:.3f} | {other:.3f} | {other / mine:.1f} | {scores} |", flush=True)
    rows = torch.from_numpy(episodes.rows).flatten().split(3000)
    reading = seconds(lambda: [z.index_select(0, some).shape for some in rows])
    print(f"\nOnly reading the episodes' features takes {reading:.3f} s.")


if __name__ == "__main__":
    main()
