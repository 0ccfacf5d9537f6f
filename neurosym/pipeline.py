"""The whole loop: concepts, facts, rules, diagnosis, repair and report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import facts_of, observe
from neurosym.concepts.evidence.assessment import assess
from neurosym.concepts.evidence.completeness import completeness
from neurosym.concepts.methods.ace import discover_concepts
from neurosym.concepts.methods.cav import learn_concepts
from neurosym.concepts.methods.from_words import concepts_from_words
from neurosym.concepts.sources import load_concepts
from neurosym.core import progress, run, stats
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.theory import Theory
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples, load_labelled
from neurosym.debugger.diagnose import debug
from neurosym.logic.induction import induce
from neurosym.logic.knowledge.base import Kb, load_knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet
from neurosym.network.cluster import on_ray
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.report.result import Audit

FEWEST_SAMPLES = 6


@torch.inference_mode(False)
def audit(
    model: Any,
    data: Any,
    examples: Any = None,
    out: PathLike | None = None,
    *,
    layer: str | None = None,
    words: Any = None,
    bank: ConceptBank | None = None,
    kb: Kb = None,
    conceptnet: Any = None,
    corrections: Sequence[str] = (),
    keep_together: str | None = None,
    ray: str | None = None,
    seed: int = 0,
    show_progress: bool = True,
) -> Audit:
    """Explain a model on labelled data, look for shortcuts, and write the run folder `out`.

    The concepts are learnt from `examples`, which may also be a `ConceptBank` or its file, or
    from `words`. With neither, they are discovered in the data. See `debug` for the other options.
    With a `bank` that is already learnt, `examples` serve only as its evidence and pictures.
    A third of the data is held out from the concepts, their thresholds and the rules.
    With `ray`, an address or "local", the network reads the data on Ray: see `on_ray`.
    """
    if out is not None:
        run.check_destination(out)
    corrections = [corrections] if isinstance(corrections, str) else list(corrections)
    with progress.shown(show_progress), on_ray(ray):
        knowledge, graph = load_knowledge(kb), conceptnet and load_conceptnet(conceptnet)
        samples = load_labelled(data)
        network = trace(model, samples)
        held_out = _held_out(samples, keep_together, seed)
        rest = samples.take(~held_out)
        given = None if examples is None else load_concepts(network, examples, rest)
        shown = given if isinstance(given, Examples) else None
        bank = bank or _concepts(network, rest, given, words, layer, seed)

        seen = observe(network, bank, samples)
        held_out = held_out[seen.captured.kept]
        fitting = seen.take(~held_out)
        bank = assess(network, settled(network, bank, fitting), fitting, examples=shown, seed=seed)
        del fitting  # A copy of most of the activations.

        def mimic(facts: Facts) -> Theory:
            with progress.step("Inducing rules"):
                return induce(
                    facts.take(~held_out), kb=knowledge, held_out=facts.take(held_out), seed=seed
                )

        facts = facts_of(seen, bank)
        theory = mimic(facts)
        diagnosis = debug(
            network,
            bank,
            seen,
            kb=knowledge,
            conceptnet=graph,
            corrections=corrections,
            keep_together=keep_together,
            theory=theory,
            seed=seed,
        )
        repaired = mimic(facts_of(seen, bank, diagnosis.logits)) if diagnosis.repair else None

        settings = {
            "data": _located(data),
            "examples": _located(examples),
            "conceptnet": _located(conceptnet),
            "corrections": corrections,
            "keep_together": samples.cluster_column(keep_together),
            "seed": seed,
        }
        covered = completeness(network, bank, seen, seed=seed)
        result = Audit(
            bank,
            facts,
            theory,
            diagnosis,
            repaired,
            covered,
            held_out,
            seen,
            shown,
            knowledge,
            graph,
            settings,
        )
        if out is not None:
            result.save(out)
    return result


def audit_again(
    earlier: run.RunFolder,
    model: Any,
    data: Any,
    kb: Sequence[PathLike],
    conceptnet: PathLike | None,
    corrections: Sequence[str],
) -> Audit:
    """Update a run with its own concepts, and with further knowledge and corrections."""
    was = earlier.summary
    result = audit(
        model,
        data,
        was["examples"] if was["examples"] and Path(was["examples"]).exists() else None,
        bank=earlier.bank(),
        kb=[*earlier.knowledge(), *kb],
        conceptnet=conceptnet or was["conceptnet"],
        corrections=list(dict.fromkeys([*was["corrections"], *corrections])),
        keep_together=was["keep_together"],
        seed=was["seed"],
    )
    if earlier.file(run.MODEL) and (reference := result.seen.network.reference):
        # A model that the run keeps is named from inside it, so that the folder can move.
        inside = f"{earlier.path.absolute()}{os.sep}"
        paths = {k: v.removeprefix(inside) for k, v in reference.items() if isinstance(v, str)}
        result = replace(result, extra={"model": {**reference, **paths}})
    result.save(earlier.path)
    return result


def _held_out(samples: Samples, keep_together: str | None, seed: int) -> Bools:
    if len(samples) < FEWEST_SAMPLES or samples.labels is None:
        raise InputError(
            f"An audit needs {FEWEST_SAMPLES} samples or more; there are {len(samples)}."
        )
    held_out: Bools = stats.folds(samples.labels, 3, seed, samples.clusters(keep_together)) == 0
    if held_out.all():
        column = samples.cluster_column(keep_together)
        raise InputError(f"Every sample has the same {column}, so none can be held out.")
    return held_out


def _concepts(
    network: Traced,
    fitting: Samples,
    given: ConceptBank | Examples | None,
    words: Any,
    layer: str | None,
    seed: int,
) -> ConceptBank:
    if isinstance(given, Examples):
        given = learn_concepts(network, given, layer, seed=seed)
    bank = given or ConceptBank(())
    if words is not None:
        bank += concepts_from_words(network, fitting, words, layer, seed=seed)
    return bank or discover_concepts(network, fitting, layer, seed=seed)


def _located(source: Any) -> str | None:
    """Where a file or folder is, so that later commands can find it again."""
    is_path = isinstance(source, str | os.PathLike)
    return str(Path(source).expanduser().absolute()) if is_path else None
