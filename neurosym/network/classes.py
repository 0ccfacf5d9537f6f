"""Match the labels in the data with a model's outputs, by name or id and never by chance."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from neurosym.core.arrays import Array, Ints
from neurosym.core.columns import composed
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import OTHER

_WORDNET_ID = re.compile(r"^(n\d{8})(?:[\W_]+|$)")
_PLACES_FOLDER = re.compile(r"^/[a-z]/")
_FEWEST_TO_DOUBT = 30


@dataclass(frozen=True, eq=False)
class Matching:
    """The data's labels in the model's terms."""

    names: dict[int, str]
    """The name of each output that the data has a label for."""
    targets: Ints
    """The output that each sample should get, or -1 where its label is not a class of the model."""
    labels: Array
    unmatched: tuple[str, ...]
    notes: tuple[str, ...]

    def name(self, outputs: Ints) -> Array:
        """Predictions as class names, with those that the data has no label for pooled."""
        if self.labels.dtype.kind == "i" and np.isin(outputs, list(self.names)).all():
            return outputs
        return np.array([self.names.get(output, OTHER) for output in outputs.tolist()])


def imagenet_names() -> tuple[str, ...]:
    """The 1,000 ILSVRC classes. With timm installed, each has its synonyms."""
    if find_spec("timm") is None:
        from torchvision.models import ResNet18_Weights

        return tuple(ResNet18_Weights.IMAGENET1K_V1.meta["categories"])
    from timm.data.imagenet_info import ImageNetInfo

    info = ImageNetInfo()
    return tuple(info.index_to_description(index, detailed=False) for index in range(1000))


def _wordnet_ids(classes: Sequence[str]) -> list[str]:
    if len(classes) != 1000 or not classes[0].startswith("tench") or find_spec("timm") is None:
        return []
    from timm.data.imagenet_info import ImageNetInfo

    return list(ImageNetInfo().label_names())


def both_sides(names: Sequence[str]) -> tuple[str, ...]:
    """A single logit's name is that of its positive class."""
    return (f"not {names[0]}", *names) if len(names) == 1 else tuple(names)


def _plain(name: str) -> str:
    return re.sub(r"[\s_/\-]+", " ", composed(name)).strip().casefold()


def short_name(name: str) -> str:
    """`n01440764 tench, Tinca tinca` -> `tench`, and Places' `/b/barn` -> `barn`."""
    return _PLACES_FOLDER.sub("", _WORDNET_ID.sub("", name)).split(",")[0].strip() or name


def name_outputs(outputs: Ints, classes: Sequence[str] | None) -> Array:
    """Outputs by the model's own names, or by number where it has none."""
    return outputs if classes is None else np.array([short_name(name) for name in classes])[outputs]


def find_outputs(labels: Sequence[str], classes: Sequence[str] | None, count: int) -> list[int]:
    """The output that each label names, or -1. An id wins, then a full name, then a synonym."""
    exact: dict[str, set[int]] = defaultdict(set)
    loose: dict[str, set[int]] = defaultdict(set)
    synonyms: dict[str, set[int]] = defaultdict(set)
    ids = {wordnet: at for at, wordnet in enumerate(_wordnet_ids(classes or ()))}
    for at, name in enumerate(classes or ()):
        if found := _WORDNET_ID.match(name):
            ids[found[1]] = at
        exact[name].add(at)
        loose[_plain(short_name(name))].add(at)
        for synonym in _WORDNET_ID.sub("", name).split(","):
            synonyms[_plain(synonym)].add(at)

    def find(label: str) -> int:
        if ids and (found := _WORDNET_ID.match(label)):
            return ids.get(found[1], -1)
        key = _plain(short_name(label))
        outputs = exact.get(label) or loose.get(key) or synonyms.get(key)
        if not outputs:
            number = re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", label)
            return int(number[1]) if number and int(number[1]) < count else -1
        if len(outputs) > 1:
            raise InputError(
                f"The label {label!r} fits the outputs {listing(sorted(outputs))}. Use its number."
            )
        return min(outputs)

    return [find(label) for label in labels]


def match_classes(
    labels: Array,
    predicted: Ints,
    count: int,
    classes: Sequence[str] | None,
    order: Sequence[str] | None = None,
) -> Matching:
    """Match labels with the `count` outputs of a model, whose names are `classes`.

    A model without names is taken to follow `order`, or the sorted labels, as torchvision's
    ImageFolder does; the match is refused if its predictions contradict that.
    """
    if classes is not None and len(classes) != count:
        raise InputError(f"The model has {count} outputs, but {len(classes)} class names.")
    values, codes = np.unique(labels, return_inverse=True)
    texts = [str(value) for value in values]
    numbered = labels.dtype.kind == "i"
    if classes is not None and all(re.fullmatch(r"-?\d+", name) for name in classes):
        # Where the classes are themselves numbers, a number is a name and never a position.
        outputs = [classes.index(text) if text in classes else -1 for text in texts]
    else:
        outputs = find_outputs(texts, None if numbered else classes, count)
    notes = []
    # PyTorch marks a sample that has no label by a negative number.
    unlabelled = [
        text for text, at in zip(texts, outputs, strict=True) if at < 0 and _is_mark(text)
    ]
    order = order or _assumed_order(texts, unlabelled, codes, predicted, count)
    if classes is None and len(order) == count:
        assumed = [order.index(text) if text in order else -1 for text in texts]
        # Folders 0 to 10 sort as 0, 1, 10, 2, which is how ImageFolder numbers them.
        gain = (np.array([assumed, outputs])[:, codes] == predicted).sum(1) @ (1, -1)
        if outputs.count(-1) > assumed.count(-1) or _is_clear(gain, len(codes)):
            outputs, numbered = assumed, False
            _check_order(np.array(outputs)[codes], predicted, order)
            notes.append(
                f"The model has no class names, so its outputs were read as {listing(order)}."
            )
    elif -1 in outputs and set(texts) == set(map(str, range(1, count + 1))):
        raise InputError(
            f"The labels run from 1 to {count}, and the model's outputs from 0 to {count - 1}. "
            "Number them from 0, or use the class names."
        )
    if max(outputs) < 0:
        known = (
            f"classes are {listing(classes, 4)}" if classes else f"{count} outputs have no names"
        )
        raise InputError(
            f"None of the labels {listing(texts)} is a class of the model, whose {known}. "
            "Name its outputs in order with --classes."
        )
    names: dict[int, str] = {}
    for text, output in zip(texts, outputs, strict=True):
        if output >= 0 and output not in names:
            is_id = text == str(output) or _WORDNET_ID.fullmatch(text)
            name = short_name(classes[output]) if classes and is_id else _WORDNET_ID.sub("", text)
            names[output] = f"{name} ({output})" if name in names.values() else name or text
    shown = [
        names.get(at) or _unmatched_name(text, names)
        for text, at in zip(texts, outputs, strict=True)
    ]
    unmatched = tuple(text for text, output in zip(texts, outputs, strict=True) if output < 0)
    if unmatched:
        notes.append(
            f"The model has no class for {listing(unmatched)}: those "
            f"{np.isin(np.array(texts)[codes], unmatched).sum()} samples are not counted as errors."
        )
    notes += _doubts(np.array(outputs)[codes], predicted, names, count)
    if pooled := int((~np.isin(predicted, list(names))).sum()):
        notes.append(
            f"{pooled} predictions are of classes that the data has no label for; they are pooled "
            f"as {OTHER!r}."
        )
    named = labels if numbered and classes is None else np.array(shown)[codes]
    return Matching(names, np.array(outputs)[codes], named, unmatched, tuple(notes))


def _is_mark(text: str) -> bool:
    return bool(re.fullmatch(r"-\d+", text))


def _assumed_order(
    texts: list[str], unlabelled: list[str], codes: Ints, predicted: Ints, count: int
) -> list[str]:
    """The sorted labels. A negative one is a class in -1 and 1, or where predictions show it."""
    if not unlabelled or texts == ["-1", "1"]:
        return texts
    own = np.array([int(text) if text.isdigit() else -1 for text in texts])[codes]
    gain = (codes == predicted).sum() - (own == predicted).sum()
    if len(texts) == count and _is_clear(gain, len(codes)):
        return texts
    return [text for text in texts if text not in unlabelled]


def _unmatched_name(text: str, names: dict[int, str]) -> str:
    short = _WORDNET_ID.sub("", text)
    return short if short and short not in names.values() else text


def _is_clear(gain: float, samples: int) -> bool:
    """Whether so many more right predictions, among the samples, are no accident."""
    return bool(gain > max(0.25 * samples, 3 * samples**0.5))


def _better_order(targets: Ints, predicted: Ints, order: Sequence[str]) -> list[str] | None:
    """Another order of the outputs' names, if it would clearly explain the predictions."""
    from scipy.optimize import linear_sum_assignment

    confusion = np.zeros((len(order), len(order)))
    np.add.at(confusion, (predicted, targets), 1)
    outputs, best = linear_sum_assignment(confusion, maximize=True)
    gain = confusion[outputs, best].sum() - np.trace(confusion)
    return [order[at] for at in best] if _is_clear(gain, len(targets)) else None


def _check_order(targets: Ints, predicted: Ints, order: Sequence[str]) -> None:
    """Refuse an assumed order when the predictions follow another."""
    if better := _better_order(targets[targets >= 0], predicted[targets >= 0], order):
        raise InputError(
            f"The model has no class names, and its outputs do not follow {listing(order)}: they "
            f"look like {listing(better)}. Name them in order with --classes."
        )


def _doubts(targets: Ints, predicted: Ints, names: dict[int, str], count: int) -> list[str]:
    """Signs of a model that was loaded wrongly. A strong shortcut can give the same signs."""
    targets, predicted = targets[targets >= 0], predicted[targets >= 0]
    if len(names) > 1 and len(predicted) >= _FEWEST_TO_DOUBT and np.ptp(predicted) == 0:
        return [
            "The model gives every sample the same class. Check that it has its trained weights "
            "(--weights) and its preprocessing."
        ]
    if len(names) == count and (
        better := _better_order(targets, predicted, [names[at] for at in range(count)])
    ):
        return [
            f"The predictions fit the labels far better if the outputs are {listing(better)}. "
            "Check the order of --classes before you trust any finding."
        ]
    return []
