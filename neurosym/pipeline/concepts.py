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
from neurosym.concepts.methods.phrases import text_concepts
from neurosym.concepts.naming.names import with_named
from neurosym.concepts.naming.vocabulary import Terms
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.columns import ColumnTest, find_column
from neurosym.core.definitions import WordTest
from neurosym.core.errors import InputError
from neurosym.core.objects import Objects
from neurosym.data.annotations import load_annotations
from neurosym.data.masks import Masks
from neurosym.data.objects import presence
from neurosym.data.samples import Samples
from neurosym.data.word_lists import text_sides
from neurosym.logic.induction.features import table_features
from neurosym.network.capture import resolve
from neurosym.network.traced import Traced
from neurosym.pipeline.rules import as_discovered


@dataclass(frozen=True, eq=False)
class Wanted:
    """What to make concepts of once the network has read the data. It has all been checked."""

    columns: Sequence[Hashable] = ()
    annotations: pd.DataFrame | None = None
    discover: bool = False


def stated_things(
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


def wanted(
    samples: Samples,
    columns: str | Sequence[str] | None,
    annotations: pd.DataFrame | None,
    discover: bool,
    has_concepts: bool,
    keep_together: str | None,
) -> Wanted:
    """Discovery takes in a table's inputs, and a manifest's columns if nothing else is given."""
    table = pd.DataFrame() if samples.columns is None else samples.columns
    named = [columns] if isinstance(columns, str) else columns or ()
    chosen = [find_column(table, name) for name in named]
    if not (has_concepts or chosen or annotations is not None):
        discover, chosen = True, describing_columns(samples, keep_together)
    if discover and not named and (inputs := input_columns(samples)):
        chosen = inputs
    if chosen:
        table_features(table[chosen], range(len(chosen)), "")  # Refuses what it cannot read.
    return Wanted(chosen, annotations, discover)


def observe_concepts(
    network: Traced,
    bank: ConceptBank,
    samples: Samples,
    held_out: Bools,
    more: Wanted,
    layer: str | None,
    knowledge: str,
    seed: int,
    terms: Terms | None = None,
) -> tuple[Observed, ConceptBank]:
    """The audit's one pass over the data, and the bank with the concepts that the data adds."""
    tap, is_text = resolve(network, layer), bool(text_sides(samples.take([0])))
    nothing_else = not (len(bank) or is_text or more.columns or more.annotations is not None)
    if more.discover and (takes_pictures(network) or nothing_else):
        seen, factors = observe_and_factorise(network, bank, samples, ~held_out, layer, seed)
    else:
        seen, factors = observe_at(network, bank, samples, [tap]), ConceptBank(())
    fits = ~held_out[seen.captured.kept]
    fitting = seen.take(fits)

    bank = regrounded(fitting, bank, seed)
    if more.annotations is not None:
        marks = more.annotations.iloc[seen.captured.kept]
        bank += annotated_concepts(seen, marks, fits, tap, seed)
    read = {c.definition.column for c in bank if isinstance(c.definition, ColumnTest)}
    columns = [column for column in more.columns if str(column) not in read]
    bank = _with_new(bank, column_concepts(fitting, columns, tap, seed, knowledge))
    if more.discover and is_text:
        names = samples.origin.options.get("text_column", ())
        given = [
            word for c in bank if isinstance(c.definition, WordTest) for word in c.definition.words
        ]
        bank = _with_new(bank, as_discovered(text_concepts(fitting, tap, seed, names, given)))
    if len(bank):
        factors = missing_from(bank, factors, fitting.captured)
    bank = with_named(bank, as_discovered(numbered(factors, bank.names)), seen, terms)
    if not len(bank):
        raise InputError("No concept holds of some of the samples and not of others.")
    return seen, bank


def _with_new(bank: ConceptBank, found: ConceptBank) -> ConceptBank:
    return bank + found.select(name for name in found.names if name not in bank)
