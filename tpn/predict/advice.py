"""When a labelling is not to be trusted, and what would help."""

import numpy as np

from episodes.errors import some_of
from tpn.predict.labelling import Labelling

LEAST_CONFIDENCE, MOST_UNLIKE = 0.8, 0.15  # the mean, and the share


def advice(labelling: Labelling) -> list[str]:
    """Return a sentence for each reason to doubt the labels."""
    if not (fitted := labelling.fitted):
        return ["There are no labels yet. Give the suggested images theirs, in at least two classes."]
    rows, sentences = labelling.pool[~labelling.is_stated[labelling.pool]], []
    if not len(rows):
        return []
    if fitted.is_foreign:
        return [
            "Do not trust these labels: the images are of another kind than the examples, as from another camera. "
            "Label the suggested ones, to give it examples of this kind."
        ]
    confidence, unlike = float(labelling.probabilities[rows].amax(1).mean()), labelling.unlike[rows].mean()
    if confidence < LEAST_CONFIDENCE and not (labelling.estimate and labelling.estimate.low > LEAST_CONFIDENCE):
        sentences.append(
            f"Do not trust these labels yet: expect about {100 - 100 * confidence:.0f}% to be wrong. "
            "Label the suggested images, and if that helps little, try another encoder."
        )
    if unlike > MOST_UNLIKE:
        sentences.append(
            f"{100 * unlike:.0f}% of the images are unlike every class, so a class may be missing. "
            "Give some of them a label, even if it is just other."
        )
    if labelling.audit.is_unfinished:
        sentences.append(
            f"The audit {'has gaps, which widen its interval' if labelling.estimate else 'is not finished'}. Answer "
            "for every image that it draws, also among any new ones. In a table, mark the right labels under checked."
        )
    classes = np.array(labelling.classes)
    if labelling.estimate:
        return sentences
    if fitted.from_names:
        sentences.append(
            f"With no example, it goes by the name for {some_of(classes[fitted.counts == 0].tolist(), 3)}. That works "
            "for everyday things, but not for a specialist's; the audit would tell."
        )
    elif np.median(fitted.counts[fitted.counts > 0]) < 2:
        sentences.append(
            "Most classes have one example, or only near-identical ones, so nothing checks the confidence. "
            "Give two or three that differ, or do the audit."
        )
    return sentences
