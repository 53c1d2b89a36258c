"""Labelling under the answers that people give, on vectors whose classes are known."""

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.linear_model import Ridge

from tests.helpers import clusters
from tpn.graph import PENALTY
from tpn.neighbours.space import Space
from tpn.predict.advice import advice
from tpn.predict.answers import Answer
from tpn.predict.audit import Audit
from tpn.predict.calibration import held_out_scores
from tpn.predict.labelling import Labelling
from tpn.predict.names import Names


class Case:
    def __init__(self, *sizes, shots=2, **options):
        self.x, self.truth, first = clusters(*sizes, **options)
        self.examples = (np.flatnonzero(first >= 0)[:, None] + np.arange(shots)).ravel()
        self.pool = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(self.x)), self.examples))

    def answers(self, rows, asked=""):
        return {int(row): Answer(str(self.truth[row]), asked) for row in rows}

    def label(self, *sources, **more):
        return Labelling(Space(self.x), self.pool, [self.answers(self.examples, "example"), *sources], **more)

    def wrong(self, labelling):
        guesses = np.array(labelling.classes, int)[labelling.probabilities.argmax(1)]
        return self.pool[(guesses != self.truth)[self.pool]]


@pytest.mark.parametrize("seed", range(3))
def test_correcting_only_mistakes_does_no_harm(seed):
    case = Case(200, 120, 60, 40, noise=2.6, seed=seed)
    wrong = case.wrong(case.label())
    assert len(wrong) > 30
    assert len(case.wrong(case.label(case.answers(wrong)))) <= len(wrong) / 10
    assert len(case.wrong(case.label(case.answers(wrong[::2])))) <= len(wrong[1::2])
    # The same answers as plain examples mislead it.
    assert len(case.wrong(case.label(case.answers(wrong, "example")))) > len(wrong) / 5


def test_random_answers_teach_in_full_and_never_change():
    case = Case(200, 120, 60, 40, noise=2.4)
    answers = case.answers(case.pool[:30]) | {int(case.pool[30]): Answer(str((case.truth[case.pool[30]] + 1) % 4))}
    after = case.label(answers)
    plain = case.label({row: answer._replace(asked="example") for row, answer in answers.items()})
    assert torch.equal(after.probabilities, plain.probabilities)
    assert all(after.probabilities[row, int(answer.label)] == 1 for row, answer in answers.items())


@pytest.mark.parametrize("rows", [12, 70])
def test_held_out_scores_are_those_of_refitting(rows):
    x, one_hot = torch.randn(rows, 30).double(), torch.eye(3).double()[torch.arange(rows) % 3]
    for row, scores in enumerate(held_out_scores(x, one_hot, 5)):
        rest = np.arange(rows) != row
        model = Ridge(PENALTY, fit_intercept=False).fit(x[rest], one_hot[rest] - 1 / 3)
        assert scores.numpy() == pytest.approx(model.predict(x[row : row + 1])[0], abs=1e-6)


def test_a_burst_counts_as_one_example():
    case = Case(100, 100, 100, shots=3, noise=2.5)
    case.x[case.examples] = case.x[case.examples[::3].repeat(3)] + 0.1 * case.x[case.examples]
    labelling = case.label()
    assert labelling.fitted.counts.tolist() == [1, 1, 1] and "near-identical" in advice(labelling)[-1]


def test_a_foreign_collection_is_not_trusted():
    case = Case(100, 100, 100, shots=3, noise=0.6)
    assert not advice(case.label())
    case.x[case.pool] = clusters(150, 141, noise=0.6, seed=1)[0]
    labelling = case.label()
    assert labelling.unlike[case.pool].all() and "Do not trust" in advice(labelling)[0]
    assert labelling.probabilities[case.pool].max() < 0.5


def test_a_wrong_example_is_listed():
    case = Case(60, 60, 60, shots=4, noise=0.8)
    assert case.label().suspects == {}
    assert case.label({1: Answer("2", "example")}).suspects == {1: "0"}


def test_images_like_one_of_no_class_are_unlike_and_grouped():
    case = Case(60, 60, 30, 20, noise=0.5)
    case.examples, case.pool = case.examples[:4], np.r_[case.pool, case.examples[4:]]
    labelling = case.label({120: Answer("", status="none"), 150: Answer("", status="none")})
    assert labelling.unlike_groups() == [list(range(121, 150)), list(range(151, 170))]
    assert not {120, 150} & set(labelling.suggested)


def test_with_no_examples_the_first_suggestions_reach_every_class():
    case = Case(200, 100, 60, 40, 30, 30, shots=0, noise=0.8)
    first = case.label()
    assert not first.fitted and set(case.truth[first.suggest(10)]) == set(range(6))
    assert len(case.wrong(case.label(case.answers(first.suggest(10), "suggested")))) < 5


def test_names_are_improved_on_and_give_way_to_answers():
    case, rng = Case(200, 100, 60, shots=0, noise=1.0), np.random.default_rng(0)
    images = np.c_[0.03 * (np.eye(3)[case.truth] + 0.6 * rng.normal(size=(360, 3))), np.ones(360)].astype(np.float32)
    words, classes = np.eye(3, 4, dtype=np.float32), list("012")
    assert (images[:, :3].argmax(1) != case.truth).sum() > 50
    assert len(case.wrong(case.label(classes=classes, names=Names(images, lambda _: words)))) < 10
    misleading = Names(images, lambda _: words[[1, 2, 0]])
    assert (
        len(case.wrong(case.label(case.answers(case.pool[:15], "suggested"), classes=classes, names=misleading))) < 20
    )


@pytest.mark.parametrize(("size", "accuracy"), [(120, 0.6), (400, 0.9), (5000, 0.75), (5000, 0.99)])
def test_the_audits_interval_covers_the_accuracy(size, accuracy):
    rng, covered = np.random.default_rng(size), 0
    audit = Audit(range(size), {row: Answer("a", "audit") for row in range(50)})
    for _ in range(300):
        right = rng.permutation(size) < accuracy * size
        estimate = audit.estimate(int(right[:50].sum()))
        covered += estimate.low - 1e-9 <= (50 + right[50:].sum()) / size <= estimate.high + 1e-9
    assert covered >= 0.94 * 300


def test_on_a_large_collection_it_is_clopper_and_pearsons():
    estimate = Audit(range(200_000), {row: Answer("a", "audit") for row in range(50)}).estimate(41)
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(41, 50).proportion_ci(), abs=1e-3)
    assert (estimate.accuracy, estimate.more) == pytest.approx((0.82, 150), abs=1)


def test_the_audit_does_not_teach_and_corrections_alone_are_no_audit():
    case = Case(200, 120, 60, 40, noise=2.2)
    first = case.label()
    wrong, drawn = case.wrong(first), first.to_audit
    after = case.label(case.answers(drawn, "audit"))
    assert torch.equal(after.fitted.probabilities, first.fitted.probabilities) and not set(drawn) & set(after.to_audit)
    assert after.estimate.accuracy == pytest.approx(1 - np.isin(drawn, wrong).mean() * (1 - 50 / len(case.pool)))
    assert case.label(case.answers(np.intersect1d(drawn, wrong), "audit")).estimate is None
    gaps = case.label(case.answers(drawn[:20] + drawn[24:], "audit")).estimate
    assert gaps.checked == 46 and gaps.high - gaps.low > after.estimate.high - after.estimate.low
    # Labels that were accepted in bulk are still to be checked.
    assert case.label(case.answers(case.pool, "left")).to_audit == drawn


def test_the_audit_scores_bulk_labels_and_images_of_no_class():
    case = Case(300, 300, noise=0.5)
    drawn = case.label().to_audit
    answers = case.answers(drawn, "audit")
    answers |= {row: answers[row]._replace(replaced="other") for row in drawn[:10]}
    answers |= {row: Answer("", "audit", "none") for row in drawn[10:15]}
    assert case.label(answers).estimate.accuracy == pytest.approx(1 - 0.3 * (1 - 50 / len(case.pool)))
    assert "not finished" in advice(case.label(case.answers(drawn[30:], "audit")))[-1]
