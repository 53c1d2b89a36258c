"""tpn-predict's method on the default encoder's features: accuracy, confidence, corrections, the audit and names."""

import numpy as np
import torch
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

from benchmarks.collections_of_images import MOST_SHOTS
from benchmarks.simulated import Draw, Photos
from benchmarks.timing import print_table
from tpn.cli.process import keep_freed_memory
from tpn.encoders.text import Clip
from tpn.predict.answers import Answer
from tpn.predict.classifier import embed_images
from tpn.predict.names import Names
from tpn.predict.predictions import DOUBTFUL
from tpn.predict.readout import distil

SHOTS = (1, 3, MOST_SHOTS)
MOST_ANSWERS = 10  # for each class


def percent(*values, between=" / "):
    return between.join(f"{100 * np.mean(each):.1f}" for each in values)


def interval(values):
    return f"{100 * np.mean(values):.1f} ± {196 * np.std(values, ddof=1) / len(values) ** 0.5:.1f}"


def accuracy(draws):
    def one(draw):
        known, z = np.arange(draw.examples), normalize(draw.vectors)
        given = np.r_[draw.truth[known], np.full(len(draw.pool), -1)]
        spread = LabelSpreading(kernel="knn", n_neighbors=8, alpha=0.8).fit(z, given).transduction_
        saved = distil(draw.first.fitted)(torch.from_numpy(draw.vectors)).argmax(1).numpy()
        others = [(each != draw.truth)[draw.pool].mean() for each in (spread, saved)]
        return draw.error(draw.first), draw.logistic_error(known), *others

    ours, linear, spread, saved = np.array([[one(draw) for draw in draws[shots]] for shots in SHOTS]).transpose(2, 0, 1)
    columns = 1 - ours, linear - ours, spread - ours
    return [*(" / ".join(map(interval, each)) for each in columns[:2]), percent(*columns[2]), percent(*(1 - saved))]


def confidence(draws):
    sure = [float(draw.first.probabilities[draw.pool].amax(1).mean()) for draw in draws]
    return f"{100 - 100 * np.mean([draw.error(draw.first) for draw in draws]):.0f} / {100 * np.mean(sure):.0f}"


def trusted(draws):
    """The share that is `ok` and not doubtful."""
    return np.mean(
        [((d.first.probabilities.amax(1).numpy() > DOUBTFUL) & ~d.first.unlike)[d.pool].mean() for d in draws]
    )


def finds_missing_class(draw):
    missing = draw.seed % (draw.truth.max() + 1)
    given = draw.answers(np.flatnonzero(draw.truth[: draw.examples] != missing), "example")
    return missing in draw.truth[draw.label(given).suggested]


def wrong_example(draw):
    """With one example given to the next class: the rise in error, whether it is listed, and how many others are."""
    row, given = draw.seed % draw.examples, draw.given
    given[row] = Answer(f"{(draw.truth[row] + 1) % (draw.truth.max() + 1):03}", "example")
    after = draw.label(given)
    return (
        draw.error(after) - draw.error(draw.first),
        row in after.suspects,
        len(after.suspects.keys() - {row}) / len(given),
    )


def corrections(draw):
    """For each way of answering, from a bare table, the error without a refit and with it."""
    guesses = draw.guesses(draw.first)
    wrong = np.flatnonzero(guesses != draw.truth)
    in_one, of_one = (
        wrong[each[wrong] == np.bincount(each[wrong], minlength=1).argmax()] for each in (guesses, draw.truth)
    )
    ways = [
        draw.answers(rows) for rows in (wrong[:20], in_one, of_one, wrong[: len(wrong) // 2], wrong, draw.pool[:20])
    ]
    ways.append(draw.answers(draw.first.suggested, "suggested"))
    return [
        (len(np.setdiff1d(wrong, list(each))) / len(draw.pool), draw.error(draw.label(draw.given, each)))
        for each in ways
    ]


def audit(draw):
    """After 20 suggested answers and an audit: whether the interval holds the accuracy, and its width."""
    answers = draw.answers(draw.first.suggested, "suggested")
    answers |= draw.answers(draw.label(draw.given, answers).to_audit, "audit")
    estimate = (after := draw.label(draw.given, answers)).estimate
    return estimate.low - 1e-9 <= 1 - draw.error(after) <= estimate.high + 1e-9, estimate.high - estimate.low


def from_nothing(draws):
    """Answer one suggestion a class in each round, until the mean error is that of logistic regression."""
    curves, goals = [], []
    for each in draws:
        draw, classes, answers = Draw(each.vectors[each.pool], each.truth[each.pool], 0, each.seed), each.examples, {}
        goals.append(draw.logistic_error(draw.pool[: MOST_ANSWERS * classes]))
        curves.append([])
        for _ in range(MOST_ANSWERS + 1):
            curves[-1].append(draw.error(labelling := draw.label(answers)))
            answers |= draw.answers(labelling.suggest(classes), "suggested")
    curve = np.mean(curves, 0)
    needed = np.interp(-np.mean(goals), -np.minimum.accumulate(curve), np.arange(len(curve)), right=np.inf)
    return [percent(goals), percent(curve[2], curve[4], curve[10]), f"{needed:.1f}"]


def from_names(photos, draws, clip):
    images, words = embed_images(clip.source, photos.files, torch.device("cpu")), clip.embed_names(photos.classes)
    classes, rows = [f"{label:03}" for label in range(len(words))], []
    for draw in draws:
        more = {"classes": classes, "names": Names(images[draw.rows], lambda _: words)}
        alone, own = draw.label(**more), (images[draw.rows] @ words.T).argmax(1) == draw.truth
        sure = float(alone.probabilities[draw.pool].amax(1).mean())
        rows.append(
            [own[draw.pool].mean(), 1 - draw.error(alone), sure, 1 - draw.error(draw.label(draw.given, **more))]
        )
    own, alone, sure, helped = np.array(rows).T
    return [percent(own), interval(alone - own), percent(alone, sure), percent(helped)]


def run(options):
    keep_freed_memory()
    sets, clip, tables = [Photos(folder) for folder in options.photos], Clip(), [[] for _ in range(5)]
    for photos, other in zip(sets, [*sets[1:], sets[0]], strict=True):
        draws = {shots: list(photos.draws(shots)) for shots in SHOTS}
        few, foreign = draws[1] + draws[3], [trusted(list(photos.against(other, shots))) for shots in SHOTS]
        rise, listed, others = np.array([wrong_example(draw) for draw in draws[3]]).T
        rows = [
            accuracy(draws),
            [
                *map(confidence, [*draws.values(), list(photos.bursts())]),
                percent(*foreign),
                percent([*map(finds_missing_class, draws[3])]),
                percent(rise, listed, others),
            ],
            [percent(*pair, between=" → ") for pair in np.mean([corrections(draw) for draw in few], 0)],
            [*from_nothing(draws[1]), percent(*np.array([audit(draw) for draw in few]).T)],
            from_names(photos, draws[1], clip),
        ]
        for table, row in zip(tables, rows, strict=True):
            table.append([photos.name, *row])
    headers = [
        [
            "Accuracy at 1 / 3 / 20 examples a class, %",
            "Over logistic regression",
            "Over LabelSpreading",
            "The saved classifier",
        ],
        [
            "Accuracy / confidence at 1",
            "3",
            "20",
            "A burst",
            "Trusted of the next set's images",
            "Missing class found",
            "A wrong example: cost / listed / others listed",
        ],
        ["20 mistakes", "Those put in one class", "Those of one class", "Half", "All", "20 at random", "20 suggested"],
        [
            "Logistic regression's error at 10 a class",
            "Ours at 2 / 4 / 10",
            "Answers a class to match it",
            "Audit: covered / width",
        ],
        ["CLIP alone", "Gain", "Names: accuracy / confidence", "With one example a class"],
    ]
    for header, table in zip(headers, tables, strict=True):
        print_table(["Data", *header], table)
    if options.labs:
        pairs = [labs := [Photos(folder) for folder in options.labs], labs[::-1]]
        rows = [
            [f"{a.name} to {b.name}", *(confidence(list(a.against(b, shots))) for shots in SHOTS)] for a, b in pairs
        ]
        print_table(["Examples to images", "Accuracy / confidence at 1", "3", "20"], rows)
