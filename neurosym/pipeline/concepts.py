"""An audit's concepts: those that the user gave, and those that are found in the data."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from neurosym.concepts.detection import Observed, observe_at
from neurosym.concepts.evidence.readability import FEWEST_EXAMPLES
from neurosym.concepts.gaps import missing_from
from neurosym.concepts.methods.annotated import annotated_concepts
from neurosym.concepts.methods.columns import column_concepts, describing_columns, input_columns
from neurosym.concepts.methods.defined import regrounded
from neurosym.concepts.methods.dictionary import observe_and_factorise, takes_pictures
from neurosym.concepts.methods.factors import numbered
from neurosym.concepts.methods.from_words import concepts_from_words
from neurosym.concepts.methods.phrases import text_concepts
from neurosym.concepts.naming.names import with_named
from neurosym.concepts.naming.vocabulary import Terms
from neurosym.concepts.sources import learnt, load_concepts
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import ColumnTest, find_column
from neurosym.core.definitions import WordTest
from neurosym.core.errors import InputError
from neurosym.core.objects import Objects
from neurosym.data.annotations import load_annotations
from neurosym.data.arguments import Concepts
from neurosym.data.examples import Examples
from neurosym.data.masks import Masks
from neurosym.data.objects import presence
from neurosym.data.samples import Samples
from neurosym.data.word_lists import text_sides
from neurosym.data.words import Words
from neurosym.logic.induction.features import table_features
from neurosym.network.capture import resolve
from neurosym.network.traced import Traced
from neurosym.pipeline.arrangements import ObjectSource, given_objects
from neurosym.pipeline.rules import as_discovered


@dataclass(frozen=True, eq=False)
class Sources:
    """Where concepts are to come from: these arguments of `audit`."""

    examples: Concepts | list[Concepts] | None
    words: Words | None
    bank: ConceptBank | None
    masks: Masks | None
    objects: ObjectSource
    columns: str | Sequence[str] | None
    discover: bool
    layer: str | None
    terms: Terms | None
    """To name what is found in pictures."""


@dataclass(frozen=True, eq=False)
class Plan:
    """The sources, read and checked, before the network has seen the data."""

    sources: Sources
    bank: ConceptBank
    """The concepts that need no pass over the data."""
    examples: Examples | None
    columns: Sequence[Hashable]
    annotations: pd.DataFrame | None
    objects: Objects | None
    discover: bool


def plan_concepts(
    network: Traced,
    samples: Samples,
    held_out: Bools,
    sources: Sources,
    keep_together: str | None,
    seed: int,
) -> Plan:
    """Discovery takes in a table's inputs, and a manifest's columns if nothing else is given."""
    objects = given_objects(sources.objects, sources.masks, network, samples)
    annotations = _stated_things(sources.masks, objects, samples)
    table = pd.DataFrame() if samples.columns is None else samples.columns
    named = [sources.columns] if isinstance(sources.columns, str) else sources.columns or ()
    columns = [find_column(table, name) for name in named]
    discover = sources.discover and not sources.bank
    given = sources.examples, sources.words, sources.bank, annotations
    if not named and all(source is None for source in given):
        discover, columns = True, describing_columns(samples, keep_together)
    if discover and not named:
        columns = input_columns(samples) or columns
    if columns:
        table_features(table[columns], range(len(columns)), "")  # Refuses what it cannot read.

    rest, layer, loaded = samples.take(~held_out), sources.layer, None
    if sources.examples is not None:
        loaded = load_concepts(network, sources.examples, rest, layer, seed)
    bank = sources.bank or find_concepts(network, rest, loaded, sources.words, layer, seed)
    examples = loaded if isinstance(loaded, Examples) else None
    return Plan(sources, bank, examples, columns, annotations, objects, discover)


def find_concepts(
    network: Traced,
    fitting: Samples,
    given: ConceptBank | Examples | None,
    words: Words | None,
    layer: str | None,
    seed: int,
) -> ConceptBank:
    """The concepts that the user gave as examples, as a bank or as words."""
    bank = learnt(network, given, layer, seed)
    if words is not None:
        bank += concepts_from_words(network, fitting, words, layer, seed=seed)
    return bank


def _stated_things(
    masks: Masks | None, objects: Objects | None, samples: Samples
) -> pd.DataFrame | None:
    """What each photo is known to show, by its masks or else by its boxes."""
    if masks:
        return load_annotations(masks, samples)
    if objects is None:
        return None
    marks = presence(objects)
    # Where every picture has every category, only their arrangement can matter.
    return (
        marks if (marks == 0).sum().clip(upper=marks.sum()).max() >= 2 * FEWEST_EXAMPLES else None
    )


def observe_concepts(
    network: Traced, samples: Samples, held_out: Bools, plan: Plan, knowledge: str, seed: int
) -> tuple[Observed, ConceptBank]:
    """The audit's one pass over the data, and the bank with the concepts that the data adds."""
    bank, layer, terms = plan.bank, plan.sources.layer, plan.sources.terms
    tap, is_text = resolve(network, layer), bool(text_sides(samples.take([0])))
    nothing_else = not (len(bank) or is_text or plan.columns or plan.annotations is not None)
    if plan.discover and (takes_pictures(network) or nothing_else):
        seen, factors = observe_and_factorise(network, bank, samples, ~held_out, layer, seed)
    else:
        seen, factors = observe_at(network, bank, samples, [tap]), ConceptBank(())
    fits = ~held_out[seen.captured.kept]
    fitting = seen.take(fits)

    bank = regrounded(fitting, bank, seed)
    if plan.annotations is not None:
        marks = plan.annotations.iloc[seen.captured.kept]
        bank += annotated_concepts(seen, marks, fits, tap, seed)
    read = {c.definition.column for c in bank if isinstance(c.definition, ColumnTest)}
    columns = [column for column in plan.columns if str(column) not in read]
    bank = _with_new(bank, column_concepts(fitting, columns, tap, seed, knowledge))
    if plan.discover and is_text:
        names = samples.origin.options.get("text_column", ())
        given = [
            word for c in bank if isinstance(c.definition, WordTest) for word in c.definition.words
        ]
        bank = _with_new(bank, as_discovered(text_concepts(fitting, tap, seed, names, given)))
    if len(bank):
        factors = missing_from(bank, factors, fitting.captured)
    bank = with_named(bank, as_discovered(numbered(factors, bank.names)), seen, terms)
    if not len(bank):
        raise InputError(
            f"No concept holds of some of these {len(samples)} samples and not of others. "
            "Give more samples, or examples of concepts."
        )
    return seen, bank


def _with_new(bank: ConceptBank, found: ConceptBank) -> ConceptBank:
    return bank + found.select(name for name in found.names if name not in bank)
