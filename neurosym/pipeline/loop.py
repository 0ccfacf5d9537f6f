"""The whole loop: concepts, facts, rules, diagnosis, repair and report."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import Observed, check_labels, facts_of
from neurosym.concepts.evidence.assessment import assess
from neurosym.concepts.evidence.completeness import completeness
from neurosym.concepts.methods.from_words import concepts_from_words
from neurosym.concepts.naming.vocabulary import Vocabulary, load_vocabulary
from neurosym.concepts.sources import learnt, load_concepts
from neurosym.core import progress, run, stats
from neurosym.core.arrays import Array, Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.core.objects import Objects
from neurosym.core.running import running
from neurosym.core.theory import Theory
from neurosym.data.arguments import Concepts, Data, Model
from neurosym.data.examples import Examples
from neurosym.data.masks import Masks
from neurosym.data.samples import Samples, load_labelled
from neurosym.data.words import Words
from neurosym.debugger.diagnose import debug
from neurosym.debugger.regression import measure_regression
from neurosym.logic.induction.learn import Size, check_size
from neurosym.logic.knowledge.base import Kb, Knowledge, load_knowledge
from neurosym.logic.knowledge.conceptnet import ConceptNet, load_conceptnet
from neurosym.network.cluster import on_ray
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.pipeline.arrangements import ObjectSource, given_objects, with_arrangements
from neurosym.pipeline.concepts import observe_concepts, stated_things, wanted
from neurosym.pipeline.outputs import Audits, Outputs, as_classifier, has_several
from neurosym.pipeline.result import Audit
from neurosym.pipeline.rules import mimic

FEWEST_SAMPLES = 6


@torch.inference_mode(False)
def audit(
    model: Model,
    data: Data,
    examples: Concepts | list[Concepts] | None = None,
    out: PathLike | None = None,
    *,
    layer: str | None = None,
    words: Words | None = None,
    masks: Masks | None = None,
    objects: ObjectSource = None,
    columns: str | Sequence[str] | None = None,
    discover: bool = True,
    names: bool = True,
    vocabulary: Vocabulary | None = None,
    bank: ConceptBank | None = None,
    kb: Kb = None,
    conceptnet: ConceptNet | PathLike | None = None,
    corrections: Sequence[str] = (),
    keep_together: str | None = None,
    max_size: Size = "short",
    ray: str | None = None,
    batch_size: int | None = None,
    workers: int | None = None,
    precision: str | None = None,
    seed: int = 0,
    show_progress: bool = True,
) -> Audit | Audits:
    """Explain a model on labelled data, look for shortcuts, and write the run folder `out`.

    `data` is pictures, texts, or a table of the model's input columns. Concepts are learnt from
    `examples` (which may also be a `ConceptBank` or its file, or a list of such sources) and from
    `words`. They are read from the data's own `masks` or COCO annotations, and from its `columns`.
    What these miss is discovered in the data, unless `discover` is false. What is found in pictures
    is named by `name_discovered`, from its terms and your `vocabulary`, unless `names` is false.
    Where rules over concepts fall short, arrangements of `objects` are tried: boxes, or "maps" for
    the regions of the concepts' own maps, or "none". By default they are those of `masks`.
    The rules have `max_size` literals at most: "short" is 20, or 4 a class; None is no limit.
    See `debug` for the other options.
    With a `bank` that is already learnt, `examples` serve only as its evidence and pictures.
    A third of the data is held out from the concepts, their thresholds and the rules.
    A multi-label model, or a regressor with several outputs, gets `Audits`: one for each output.
    With `ray`, an address or "local", the network reads the data on Ray: see `on_ray`.
    See `running` for `batch_size`, `workers` and `precision`.
    """
    check_size(max_size)
    if out is not None:
        run.check_destination(out)
    corrections = [corrections] if isinstance(corrections, str) else list(corrections)
    with progress.shown(show_progress), running(batch_size, workers, precision), on_ray(ray):
        knowledge, graph = load_knowledge(kb), load_conceptnet(conceptnet) if conceptnet else None
        terms = load_vocabulary(vocabulary) if names else None
        network, samples, held_out = prepare(model, data, keep_together, seed)
        if outputs := Outputs.of(network, samples):
            network, samples = outputs.together(network, samples)
            answers = outputs.answers(corrections)
        has_concepts = any(source is not None for source in (examples, words, bank))
        things = given_objects(objects, masks, network, samples)
        stated = stated_things(masks, things, samples)
        more = wanted(samples, columns, stated, discover and not bank, has_concepts, keep_together)
        rest = samples.take(~held_out)
        given = None if examples is None else load_concepts(network, examples, rest, layer, seed)
        shown = given if isinstance(given, Examples) else None
        bank = bank or find_concepts(network, rest, given, words, layer, seed)

        seen, bank = observe_concepts(
            network, bank, samples, held_out, more, layer, knowledge.text, seed, terms
        )
        held_out = held_out[seen.captured.kept]
        settings = {
            **samples.origin.summary(),
            "examples": located(examples),
            "conceptnet": located(conceptnet),
            "corrections": corrections,
            "keep_together": samples.cluster_column(keep_together),
            "max_size": max_size,
            "seed": seed,
        }

        def finished(bank: ConceptBank, seen: Observed, settings: Mapping[str, Any]) -> Audit:
            bank = assessed(bank, seen.take(~held_out), shown, seed)
            rules = partial(mimic, bank=bank, seen=seen, knowledge=knowledge, settings=settings)
            bank, found, theory = with_arrangements(
                bank, seen, held_out, things, objects, rules, seed
            )
            return conclude(bank, seen, held_out, shown, knowledge, graph, settings, theory, found)

        result: Audit | Audits
        if outputs is None:
            result = finished(bank, seen, settings)
        else:
            each = {
                name: finished(bank, one, settings | {"corrections": answers[name]})
                for name, one in outputs.apart(seen)
            }
            result = Audits(each, outputs.notes())
        if out is not None:
            result.save(out)
    return result


def prepare(
    model: Any, data: Any, keep_together: str | None, seed: int
) -> tuple[Traced, Samples, Bools]:
    """The network, the labelled samples, and which of them are held out."""
    samples = load_labelled(data)
    network, samples = as_classifier(trace(model, samples), samples)
    check_labels(network, samples)
    # Several outputs share one split, which so cannot follow the labels of any.
    strata = np.zeros(len(samples)) if has_several(network) else np.asarray(samples.labels)
    return network, samples, _held_out(samples, strata, keep_together, seed)


def assessed(
    bank: ConceptBank, fitting: Observed, examples: Examples | None, seed: int
) -> ConceptBank:
    """The bank with its thresholds settled, and with its evidence."""
    network = fitting.network
    return assess(network, settled(network, bank, fitting), fitting, examples=examples, seed=seed)


def conclude(
    bank: ConceptBank,
    seen: Observed,
    held_out: Bools,
    examples: Examples | None,
    knowledge: Knowledge,
    conceptnet: ConceptNet | None,
    settings: Mapping[str, Any],
    theory: Theory | None = None,
    objects: Objects | None = None,
) -> Audit:
    """From an assessed bank to facts, rules and the diagnosis. A given `theory` is kept."""
    network, seed = seen.network, settings["seed"]
    facts = replace(facts_of(seen, bank), objects=objects)
    theory = theory or mimic(facts, held_out, bank, seen, knowledge, settings)
    diagnosis = debug(
        network,
        bank,
        seen,
        kb=knowledge,
        conceptnet=conceptnet,
        corrections=settings["corrections"],
        keep_together=settings["keep_together"],
        theory=theory,
        seed=seed,
    )
    repaired = None
    if diagnosis.repair:
        after = replace(facts_of(seen, bank, diagnosis.logits), objects=objects)
        repaired = mimic(after, held_out, bank, seen, knowledge, settings)
    covered = completeness(network, bank, seen, seed=seed)
    regression = measure_regression(seen, bank, settings["keep_together"], seed)
    return Audit(
        bank,
        replace(facts, atoms=(*facts.atoms, *diagnosis.atoms)),
        theory,
        diagnosis,
        repaired,
        covered,
        held_out,
        seen,
        examples,
        knowledge,
        conceptnet,
        settings,
        regression=regression,
    )


def _held_out(samples: Samples, strata: Array, keep_together: str | None, seed: int) -> Bools:
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"An audit needs {FEWEST_SAMPLES} samples or more; there are {len(samples)}."
        )
    held_out: Bools = stats.folds(strata, 3, seed, samples.clusters(keep_together)) == 0
    if held_out.all():
        column = samples.cluster_column(keep_together)
        raise InputError(f"Every sample has the same {column}, so none can be held out.")
    return held_out


def find_concepts(
    network: Traced,
    fitting: Samples,
    given: ConceptBank | Examples | None,
    words: Any,
    layer: str | None,
    seed: int,
) -> ConceptBank:
    """The concepts that the user gave as examples, as a bank or as words."""
    bank = learnt(network, given, layer, seed)
    if words is not None:
        bank += concepts_from_words(network, fitting, words, layer, seed=seed)
    return bank


def located(source: object) -> str | list[str] | None:
    """Where a file or folder is, or each of several, so that later commands can find it again."""
    if isinstance(source, list):
        paths = [path for path in map(located, source) if isinstance(path, str)]
        return None if len(paths) < len(source) else paths[0] if len(paths) == 1 else paths
    if isinstance(source, str | os.PathLike):
        return str(Path(source).expanduser().absolute())
    return None
