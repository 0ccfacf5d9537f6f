"""The whole loop: concepts, facts, rules, diagnosis, repair and report."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from neurosym.concepts.ace import discover_concepts
from neurosym.concepts.cav import learn_concepts
from neurosym.concepts.completeness import completeness
from neurosym.concepts.detection import facts_of, observe
from neurosym.concepts.evidence import assess
from neurosym.core import progress, run, stats
from neurosym.core.arrays import Bools
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.theory import Theory
from neurosym.data.examples import Examples, load_examples
from neurosym.data.samples import Samples, load_labelled
from neurosym.debug.debugger import debug
from neurosym.logic.conceptnet import load_conceptnet
from neurosym.logic.induction import induce
from neurosym.logic.knowledge import Kb, load_knowledge
from neurosym.network.cluster import on_ray
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.neurons.word_concepts import concepts_from_words
from neurosym.report.result import Audit

FEWEST_SAMPLES = 6


def audit(
    model: Any,
    data: Any,
    examples: Any = None,
    out: PathLike | None = None,
    *,
    layer: str | None = None,
    words: Any = None,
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
    A third of the data is held out from the concepts, their thresholds and the rules.
    With `ray`, an address or "local", the network reads the data on Ray: see `on_ray`.
    """
    if out is not None:
        run.check_destination(out)
    with progress.shown(show_progress), on_ray(ray):
        knowledge, graph = load_knowledge(kb), conceptnet and load_conceptnet(conceptnet)
        samples = load_labelled(data)
        network = trace(model, samples)
        held_out = _held_out(samples, keep_together, seed)
        bank, shown = _concepts(network, samples.take(~held_out), examples, words, layer, seed)

        seen = observe(network, bank, samples)
        held_out = held_out[seen.captured.kept]
        fitting = seen.take(~held_out)
        bank = bank if bank.calibrated else bank.calibrate(network, fitting)
        bank = assess(network, bank, fitting, examples=shown, seed=seed)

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
        repaired = diagnosis.repair and mimic(facts_of(seen, bank, diagnosis.logits))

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
        earlier.bank(),
        kb=[*earlier.knowledge(), *kb],
        conceptnet=conceptnet or was["conceptnet"],
        corrections=list(dict.fromkeys([*was["corrections"], *corrections])),
        keep_together=was["keep_together"],
        seed=was["seed"],
    )
    result = replace(result, settings={**result.settings, "examples": was["examples"]})
    kept = {name: file for name in (run.MODEL, run.WEIGHTS) if (file := earlier.file(name))}
    result.save(earlier.path, {name: partial(shutil.copyfile, file) for name, file in kept.items()})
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
    network: Traced, fitting: Samples, examples: Any, words: Any, layer: str | None, seed: int
) -> tuple[ConceptBank, Examples | None]:
    if isinstance(examples, str | os.PathLike) and Path(examples).suffix == ".safetensors":
        examples = ConceptBank.load(examples)
    bank, loaded = ConceptBank(()), None
    if isinstance(examples, ConceptBank):
        bank = examples
    elif examples is not None:
        loaded = load_examples(examples, context=fitting)
        if len(loaded.names) == 1 and not loaded.labelled:
            loaded = load_examples(
                examples, fitting.take(np.arange(0, len(fitting), -(-len(fitting) // 200))), fitting
            )
        bank = learn_concepts(network, loaded, layer, seed=seed)
    if words is not None:
        bank += concepts_from_words(network, fitting, words, layer, seed=seed)
    return bank or discover_concepts(network, fitting, layer, seed=seed), loaded


def _located(source: Any) -> str | None:
    """Where a file or folder is, so that later commands can find it again."""
    is_path = isinstance(source, str | os.PathLike)
    return str(Path(source).expanduser().absolute()) if is_path else None
