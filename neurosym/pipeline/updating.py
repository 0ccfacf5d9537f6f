"""Update a stored run, and pay only for what changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import copyfile

import numpy as np
import torch

from neurosym.concepts import overruling
from neurosym.concepts.detection import Observed, facts_of, observe
from neurosym.concepts.methods.defined import regrounded
from neurosym.concepts.sources import load_concepts
from neurosym.core import progress
from neurosym.core import run as files
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.run import RunFolder
from neurosym.core.sample_names import sample_named
from neurosym.core.theory import Theory
from neurosym.data.arguments import Concepts, Data, Model
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples, load_as_audited
from neurosym.data.words import Words
from neurosym.debugger.audited import audited_model
from neurosym.logic.knowledge.base import Kb, load_knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet
from neurosym.logic.theory_file import load_theory
from neurosym.network.loading import as_audited
from neurosym.network.traced import Traced
from neurosym.pipeline import renaming
from neurosym.pipeline.concepts import find_concepts
from neurosym.pipeline.result import Audit
from neurosym.pipeline.steps import assessed, conclude, located, prepare


@torch.inference_mode(False)
def update_run(
    run: PathLike,
    model: Model | None = None,
    data: Data | None = None,
    *,
    corrections: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    drop: Sequence[str] = (),
    overrule: Mapping[str, Mapping[str, bool]] | None = None,
    examples: Concepts | list[Concepts] | None = None,
    words: Words | None = None,
    kb: Kb = None,
    conceptnet: PathLike | None = None,
    show_progress: bool = True,
) -> Audit:
    """Change a run in place, and write its report again.

    Concepts keep their detectors, thresholds and evidence, and the rules stay as they are unless
    the facts or the knowledge change. Rules that you have edited stay while their concepts do.

    Args:
        model: By default the audited one. Give it, and `data`, if they were in memory.
        corrections: Answers, such as "wolf must not depend on snow". A later one replaces an
            earlier one to the same question.
        rename: New names by old name. Rules, knowledge and answers follow.
        drop: Concepts to leave out, with the answers about them.
        overrule: `{concept: {sample: whether it shows it}}`. The detector learns from it.
        examples: Of concepts to add. So are `words`.
        kb: Knowledge to add to the run's.
    """
    folder = RunFolder.open(run)
    was, bank, seed = folder.summary, folder.bank(), folder.summary["seed"]
    dropped = [renaming.concept_named(bank.names, name) for name in _several(drop)]
    names = {renaming.concept_named(bank.names, old): new for old, new in (rename or {}).items()}
    if blank := [old for old, new in names.items() if not new.strip()]:
        raise InputError(f"The new name of {listing(blank)} is empty.")
    names = bank.with_degrees(names)
    dropped += [concept.name for concept in bank if concept.degree_of in dropped]
    fate = {name: None if name in dropped else names.get(name, name) for name in bank.names}
    bank = renaming.without(bank, dropped).rename(names)
    # New answers may use either name.
    outdated = {old: new for old, new in names.items() if old not in bank}
    answers = renaming.followed(was["corrections"], fate)
    answers += renaming.followed(_several(corrections), {n: n for n in bank.names} | outdated)

    with progress.shown(show_progress):
        own = renaming.renamed_knowledge(load_knowledge(folder.knowledge()), names, was["classes"])
        knowledge = load_knowledge([own, load_knowledge(kb)])
        conceptnet = conceptnet or was["conceptnet"]
        graph = load_conceptnet(conceptnet) if conceptnet else None
        network, samples, held_out = prepare(
            audited_model(folder) if model is None else as_audited(model, was),
            load_as_audited(was, data),
            was["keep_together"],
            seed,
        )
        added, shown = _new_concepts(network, bank, samples.take(~held_out), examples, words, seed)
        seen = observe(network, bank + added, samples)
        held_out = held_out[seen.captured.kept]

        earlier = folder.facts()
        if len(bank) and not same_samples(earlier, facts_of(seen, bank)):
            bank = _assessed_again(bank, seen.take(~held_out), was["examples"], seed)
        if overrule:
            known = seen.captured.samples.names
            marks = {
                renaming.concept_named(bank.names, outdated.get(name, name)): {
                    sample_named(known, sample): present for sample, present in some.items()
                }
                for name, some in overrule.items()
            }
            bank = overruling.overrule(network, bank, seen, marks)
        if len(added):
            fitting = seen.take(~held_out)
            bank += assessed(regrounded(fitting, added, seed), fitting, shown, seed)

        stored = load_theory(folder.path / files.THEORY)
        facts = facts_of(seen, bank)
        changed = not (same_samples(earlier, facts) and np.array_equal(earlier.bits, facts.bits))
        changed |= bool(kb) or folder.is_edited(files.KNOWLEDGE)
        theory = _kept(renaming.renamed_theory(stored, names), bank, changed)
        settings = {
            **samples.origin.summary(),
            "examples": was["examples"] or located(examples),
            "conceptnet": located(conceptnet),
            "corrections": renaming.latest(answers),
            "keep_together": samples.cluster_column(was["keep_together"]),
            "max_size": was.get("max_size", "short"),
            "seed": seed,
        }
        objects = earlier.objects if same_samples(earlier, facts) else None
        objects = None if objects is None else objects.renamed(names)
        result = conclude(bank, seen, held_out, shown, knowledge, graph, settings, theory, objects)
        pictures = {fate.get(name): shown for name, shown in folder.pictures().items()}
        result = replace(result, earlier_pictures={k: v for k, v in pictures.items() if k})
        as_written = {files.THEORY: partial(copyfile, folder.path / files.THEORY)}
        result.save(folder.path, as_written if theory == stored else None)
    return result


def _several(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _new_concepts(
    network: Traced,
    bank: ConceptBank,
    fitting: Samples,
    examples: Concepts | list[Concepts] | None,
    words: Words | None,
    seed: int,
) -> tuple[ConceptBank, Examples | None]:
    """Those that the run lacks, so the audit's own folder may be given again with one more."""
    if examples is None and words is None:
        return ConceptBank(()), None
    layer = bank.taps[0].layer if len(bank) else None
    given = None if examples is None else load_concepts(network, examples, fitting, layer, seed)
    found = find_concepts(network, fitting, given, words, layer, seed)
    if not (new := [name for name in found.names if name not in bank]):
        raise InputError(
            f"The run already has {listing(found.names)}. To learn a concept afresh, drop it too."
        )
    return found.select(new), given if isinstance(given, Examples) else None


def _assessed_again(
    bank: ConceptBank, fitting: Observed, examples: str | list[str] | None, seed: int
) -> ConceptBank:
    """Evidence is about a model on some data, so it does not outlive a change of either."""
    given = None
    if isinstance(examples, str) and Path(examples).exists():
        given = load_concepts(fitting.network, examples, fitting.captured.samples)
    shown = given if isinstance(given, Examples) and set(given.names) & set(bank.names) else None
    return assessed(bank, fitting, shown, seed)


def same_samples(old: Facts, new: Facts) -> bool:
    """Whether the names, the labels and the model's predictions are the same."""
    columns = (old.samples, new.samples), (old.predicted, new.predicted), (old.labels, new.labels)
    return all(np.array_equal(np.asarray(a), np.asarray(b)) for a, b in columns)


def _kept(theory: Theory, bank: ConceptBank, changed: bool) -> Theory | None:
    """The stored rules, unless they are to be induced again. Edited ones have no `search`."""
    usable = all(name in bank for name in theory.concepts)
    return theory if usable and (theory.search is None or not changed) else None
