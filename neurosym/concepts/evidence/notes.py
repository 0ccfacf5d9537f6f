"""A concept's cautions, each kept as a fact and as a sentence, and its other details."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from neurosym.core.asp import Atom
from neurosym.core.bank import Concept, ConceptBank

SENTENCES = {
    "confounded": "The examples cannot tell it apart from {!r}. Add some with only one of the two.",
    "inseparable": "In this data it hardly ever comes apart from {!r}.",
    "learnt_domain": (
        "The detector may have learnt where the examples come from: they and their "
        "counter-examples differ just as they and the data do. Draw both from one source."
    ),
    "learnt_colour": "The detector goes by colour: it fails on its own examples in grey.",
    "rare": "It hardly occurs in this data, so its use was tested on the highest-scoring tenth.",
    "few_examples": (
        "Removing it matters, but no more than for a random choice of as many examples. More "
        "examples may show that it is used."
    ),
    "unstable": "The verdict on its use is not stable: {} of the examples can change it.",
}
_CHANGES = {"resampling": "a resampling", "noise": "noise on each", "gradient_step": "a small step"}


def _sentence(atom: Atom) -> str:
    kind, *about = map(str, atom)
    return SENTENCES[kind].format(*(map(_CHANGES.get, about) if kind == "unstable" else about))


def with_cautions(concept: Concept, kinds: Collection[str], found: Iterable[Atom]) -> Concept:
    """The concept with `found` in place of its earlier cautions of these kinds."""
    evidence, found = concept.evidence, tuple(found)
    stale = {_sentence(atom) for atom in evidence.atoms if atom[0] in kinds}
    atoms = (*(atom for atom in evidence.atoms if atom[0] not in kinds), *found)
    notes = (*(note for note in evidence.notes if note not in stale), *map(_sentence, found))
    return replace(concept, evidence=replace(evidence, atoms=atoms, notes=notes))


def with_detail(bank: ConceptBank, key: str, lists: Mapping[str, Sequence[str]]) -> ConceptBank:
    """The bank, with each concept's list kept under `key` in its details, where it has one."""
    return ConceptBank(
        tuple(
            replace(c, details={**c.details, key: list(own)}) if (own := lists.get(c.name)) else c
            for c in bank
        )
    )
