"""Holding a model's predictions against labels that may be spelled otherwise than its own."""

import re
from collections.abc import Sequence

from wsl_viz.bags.bagset import UNLABELLED, BagSet, label_key
from wsl_viz.data.files import some

_POSITIVE_WORDS = re.compile(r"y|yes|true|pos|positive|active|\+")


def accuracy(
    classes: Sequence[str], data: BagSet, predicted: Sequence[str], positive: str | None = None
) -> tuple[float | None, list[str]]:
    """Per cent, or None if the labels cannot be matched to a model's `classes`; and what had to be assumed.

    `positive` is the file's label for the second of two classes.
    """
    meanings, warnings = _meanings(classes, [label for label in data.classes if label != UNLABELLED], positive)
    pairs = zip((meanings.get(data.classes[target]) for target in data.targets), predicted, strict=False)
    correct = [label == guess for label, guess in pairs if label is not None]
    return 100 * sum(correct) / len(correct) if correct else None, warnings


def _meanings(classes: Sequence[str], labels: Sequence[str], positive: str | None) -> tuple[dict[str, str], list[str]]:
    by_key = {label_key(name): name for name in classes}
    same = {label: by_key[label_key(label)] for label in labels if label_key(label) in by_key}
    unknown = some(repr(label) for label in labels if label not in same)
    binary = len(classes) == 2 and len(labels) <= 2
    if binary and positive:
        meanings = {label: classes[label_key(label) == label_key(positive)] for label in labels}
    elif not unknown:
        return same, []
    elif len(same) == len(classes):
        return same, [f"The accuracy leaves out the bags labelled {unknown}, which the model does not know."]
    elif binary and (ours := _signs(classes)) and (theirs := _signs(labels)):
        meanings = {label: classes[ours.index(sign)] for label, sign in zip(labels, theirs, strict=True)}
    else:
        advice = "; choose the positive label (--positive)" * binary
        return {}, [f"No accuracy is given, since the model knows {some(map(repr, classes))}, not {unknown}{advice}."]
    taken = [f"{label!r} for the model's {name!r}" for label, name in meanings.items() if same.get(label) != name]
    return meanings, [f"Took the label {' and '.join(taken)}."] if taken else []


def _signs(labels: Sequence[str]) -> list[bool] | None:
    """Whether each of one or two labels says yes, where their words or numbers tell."""
    keys = [label_key(label) for label in labels]
    says_no = [kind == 0 or (kind == 1 and number in (0, -1)) for kind, number, _ in keys]
    if sum(says_no) == 1:
        return [not one for one in says_no]
    return [True] if len(keys) == 1 and (keys[0][1] == 1 or _POSITIVE_WORDS.fullmatch(keys[0][2])) else None
