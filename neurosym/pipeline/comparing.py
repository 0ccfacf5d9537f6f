"""Audit another checkpoint or model with a run's concepts, and say what changed."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from neurosym.concepts.carrying import carry_over, fits
from neurosym.concepts.detection import facts_of, observe
from neurosym.core import progress, stats
from neurosym.core import run as files
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError, listing
from neurosym.core.facts import Facts
from neurosym.core.files import PathLike
from neurosym.core.run import RunFolder
from neurosym.data.arguments import Data, Model
from neurosym.data.samples import Samples, load_as_audited
from neurosym.debugger.audited import audited_model, is_audited
from neurosym.logic.knowledge.base import load_knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet
from neurosym.logic.theory_file import load_theory
from neurosym.network.loading import as_audited
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace
from neurosym.pipeline.difference import Diff
from neurosym.pipeline.result import Audit
from neurosym.pipeline.steps import assessed, conclude, prepare
from neurosym.pipeline.updating import same_samples


@torch.inference_mode(False)
def diff(
    run: PathLike,
    model: Model,
    data: Data | None = None,
    out: PathLike | None = None,
    *,
    audited: Model | None = None,
    show_progress: bool = True,
) -> Diff:
    """What changed in rules, reliances and slices, from a run's model to `model`.

    Both are audited on `data`, by default the run's, with the run's concepts, knowledge and
    answers. Concepts are carried over to the other model's layers, so they need no examples.
    `audited` is the run's own model, if that was in memory. With `out`, the other model's audit is
    written as a run of its own.
    """
    folder = RunFolder.open(run)
    if out is not None:
        if folder.path.resolve() == Path(out).resolve():
            raise InputError(f"{out} is the run that is compared. Choose another folder.")
        files.check_destination(out)
    was, bank = folder.summary, folder.bank()
    with progress.shown(show_progress):
        network, samples, held_out = prepare(
            as_audited(model, was), load_as_audited(was, data), was["keep_together"], was["seed"]
        )
        earlier = _earlier_model(folder, audited, bank, samples)
        knowledge = load_knowledge(folder.knowledge())
        graph = load_conceptnet(was["conceptnet"]) if was["conceptnet"] else None
        settings = {name: was[name] for name in ("conceptnet", "corrections", "keep_together")}
        settings["max_size"] = was.get("max_size", "short")
        settings |= {**samples.origin.summary(), "examples": was["examples"], "seed": was["seed"]}

        seen = observe(earlier, bank, samples)
        held_out = held_out[seen.captured.kept]
        theory, objects, own_data = None, None, was["data"] and was["data"] == settings["data"]
        if same_samples(facts := facts_of(seen, bank), stored := folder.facts()):
            theory, objects = load_theory(folder.path / files.THEORY), stored.objects
        elif audited is None and own_data and _drifted(stored, facts):
            raise InputError(_OVERWRITTEN)
        given = None, knowledge, graph, settings
        before = after = conclude(bank, seen, held_out, *given, theory, objects)

        carried = carry_over(network, bank, seen)
        now = observe(network, carried, samples)
        if carried is not bank or not np.array_equal(now.captured.logits, seen.captured.logits):
            tested = assessed(carried, now.take(~held_out), None, was["seed"])
            after = conclude(tested, now, held_out, *given, None, objects)
        if out is not None:
            after.save(out)
    return Diff.of(before.tables(), after.tables(), _fit(before, after), _notes(bank, carried))


_OVERWRITTEN = (
    "The audited model or its data has changed since the audit. If a newer checkpoint took its "
    "place, give the old one with --audited-weights."
)


def _earlier_model(
    run: RunFolder, given: Model | None, bank: ConceptBank, samples: Samples
) -> Traced:
    if given is None and not run.summary["model"]:
        raise InputError(
            f"{run.path} was made from a model in memory. In Python, give it as `audited`; here, "
            "name it with --audited-model."
        )
    network = trace(
        audited_model(run) if given is None else as_audited(given, run.summary), samples
    )
    if not fits(network, bank) or (given is None and is_audited(run, network) is False):
        raise InputError(_OVERWRITTEN if given is None else "That is not the audited model.")
    return network


def _drifted(stored: Facts, facts: Facts) -> bool:
    """Whether the very samples of the audit now get other predictions."""
    same = tuple(facts.samples) == tuple(stored.samples)
    return same and not np.array_equal(np.asarray(facts.predicted), np.asarray(stored.predicted))


def _fit(before: Audit, after: Audit) -> stats.Interval:
    facts = after.facts.take(after.held_out)
    agree = before.theory.predict(facts).astype(str) == np.asarray(facts.predicted).astype(str)
    return stats.proportion(agree.sum(), len(agree))


def _notes(bank: ConceptBank, carried: ConceptBank) -> list[str]:
    if carried is bank:
        return []
    notes = ["The concepts were carried over to the other model's layers."]
    if lost := [concept.name for concept in carried if concept.evidence.readable is False]:
        notes.append(f"Doubt what cites these, which carried over poorly: {listing(lost)}.")
    return notes
