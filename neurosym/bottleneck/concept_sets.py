"""Concepts for a list of class names, from ConceptNet, a word list or a language model."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.core.progress import step
from neurosym.data.words import Words, load_words
from neurosym.logic.knowledge.conceptnet import ConceptNet, load_conceptnet
from neurosym.logic.knowledge.conceptnet.words import stems, tokens

if TYPE_CHECKING:
    from neurosym.data.arguments import Writer

MOST_WORDS = 4
_VISIBLE = ("HasA", "HasProperty", "MadeOf", "AtLocation", "LocatedNear", "IsA")
_SHOTS = {
    "Visible features of a": (
        "fire engine: red paint, long ladder, large wheels, flashing lights, coiled hose",
        "mallard: green head, yellow bill, white neck ring, brown breast, orange feet",
        "giraffe: long neck, brown patches, thin legs, short horns",
    ),
    "Things seen around a": (
        "boat: water, dock, rope, waves",
        "camel: sand, dunes, palm trees, blue sky",
    ),
}
_ANSWERS = 3, 1
"""For each prompt and class."""


@dataclass(frozen=True, repr=False)
class ConceptSet:
    """The concepts of each class. A concept may belong to many."""

    by_class: Mapping[str, tuple[str, ...]]
    dropped: Mapping[str, str] = field(default_factory=dict)
    """Why each of the other candidates was left out."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain(*self.by_class.values())))

    def only(self, names: Sequence[str], reason: str) -> ConceptSet:
        """The set with all but these concepts dropped, for the given reason."""
        lost = dict.fromkeys((name for name in self.names if name not in names), reason)
        return ConceptSet(_renamed(self.by_class, {n: n for n in names}), {**self.dropped, **lost})

    def __str__(self) -> str:
        return "\n".join(f"{name}: {', '.join(own)}" for name, own in self.by_class.items())

    __repr__ = __str__


def plain_name(name: object) -> str:
    """`012.Yellow_headed_Blackbird` -> `yellow headed blackbird`."""
    return " ".join(tokens(str(name).split(",")[0])) or str(name)


def propose_concepts(
    classes: Sequence[str],
    *,
    conceptnet: PathLike | ConceptNet | None = None,
    words: Words | None = None,
    language_model: Writer | bool | None = None,
    seed: int = 0,
) -> ConceptSet:
    """Candidates from each source that is given, without duplicates and names of classes.

    `language_model` is a Hugging Face name, (model, tokenizer), or True for the default one, which
    is also used when no source is given. `fit_bottleneck` then keeps what the photos show.
    """
    if isinstance(classes, str) or not len(classes):
        raise InputError("Give a list of class names.")
    found: dict[str, list[str]] = {str(name): [] for name in classes}
    if conceptnet is not None:
        graph = load_conceptnet(conceptnet)
        for name, own in found.items():
            own += _from_conceptnet(graph, name)
    if language_model or (conceptnet is None and words is None):
        model = None if language_model is True else language_model
        for name, written in _from_language_model(list(found), model or None, seed).items():
            found[name] += written
    if words is not None:
        listed = load_words(words)
        for own in found.values():
            own += listed
    return _distinct(found)


def _from_conceptnet(graph: ConceptNet, name: str) -> list[str]:
    """What the class and its nearest kinds have, look like, and are found with."""
    found = []
    for kind in name, *list(graph.ancestors(name, 1))[:2]:
        word = graph.word(kind)
        for edge in graph.neighbours(kind):
            if edge.start == word and edge.relation in (_VISIBLE if kind == name else ("HasA",)):
                found.append(edge.end)
            elif edge.end == word and edge.relation == "PartOf" and kind == name:
                found.append(edge.start)
    # Longer entries are crowd-written clauses, such as `certain_level_of_intelligence`.
    return [word.replace("_", " ") for word in found if word.count("_") < 2]


def _from_language_model(classes: list[str], model: Any, seed: int) -> dict[str, list[str]]:
    """A small model follows a pattern of examples far better than it follows an instruction."""
    from neurosym.network.language_model import as_language_model  # Only this needs torch.

    writer = as_language_model(model)
    found: dict[str, list[str]] = {name: [] for name in classes}
    with step("Asking a language model for concepts", len(classes) * len(_SHOTS)) as advance:
        for (start, shots), count in zip(_SHOTS.items(), _ANSWERS, strict=True):
            examples = "".join(f"{start} {shot}\n" for shot in shots)
            for some in (classes[at : at + 8] for at in range(0, len(classes), 8)):
                prompts = [f"{examples}{start} {plain_name(name)}:" for name in some]
                written = writer.generate(prompts, count, tokens=24, chat=False, seed=seed)
                for name, answers in zip(some, written, strict=True):
                    found[name] += chain(*map(_phrases, answers))
                advance(len(some))
    return found


def _phrases(answer: str) -> list[str]:
    """The items of an answer's first line. The last is cut short unless the line ended."""
    line, ended, _ = answer.partition("\n")
    items = re.split(r"[,;.]", line.lower())
    phrases = (
        re.sub(r"^(?:and|an?|the)\s+", "", item.strip()) for item in items[: None if ended else -1]
    )
    return [phrase for phrase in phrases if 0 < len(phrase.split()) <= MOST_WORDS]


def _distinct(candidates: Mapping[str, Sequence[str]]) -> ConceptSet:
    """The shortest spelling of each concept, and none that names a class."""
    class_stems = {s for name in candidates if (s := stems(plain_name(name)))}
    first: dict[frozenset[str], str] = {}
    kept, dropped = {}, {}
    for text in sorted(dict.fromkeys(chain(*candidates.values())), key=len):
        own = stems(text)
        parts = {own[a:b] for b in range(len(own) + 1) for a in range(b)}
        if not own:
            dropped[text] = "it has no words"
        elif parts & class_stems or any(own == name[-len(own) :] for name in class_stems):
            dropped[text] = "it names a class"
        else:
            kept[text] = first.setdefault(frozenset(own), text.strip())
            if kept[text] != text.strip():
                dropped[text] = f"it repeats {kept[text]!r}"
    return ConceptSet(_renamed(candidates, kept), dropped)


def _renamed(
    by_class: Mapping[str, Sequence[str]], kept: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(dict.fromkeys(kept[text] for text in own if text in kept))
        for name, own in by_class.items()
    }


def as_concept_set(concepts: Any, classes: Sequence[str]) -> ConceptSet:
    """From a `ConceptSet`, `{class: words}`, or words that any class may have."""
    if isinstance(concepts, ConceptSet):
        return concepts
    given = concepts if isinstance(concepts, Mapping) else dict.fromkeys(classes, concepts)
    for own in given.values():
        if isinstance(own, str) or not all(isinstance(text, str) for text in own):
            raise InputError(
                "`concepts` is a DataFrame of labels with a named column for each concept, a "
                "ConceptBank, a list of words, or {class: list of words}."
            )
    return _distinct(dict.fromkeys(classes, ()) | {str(k): list(v) for k, v in given.items()})
