"""Is a model sound on new data: its shortcuts gone, none new, and no accuracy lost?"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from neurosym.concepts.calibration import settled
from neurosym.concepts.carrying import carry_over, fits
from neurosym.concepts.detection import Observed, facts_of, observe
from neurosym.concepts.methods.cav import learn_concepts
from neurosym.concepts.sources import load_concepts
from neurosym.core import run as files
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import OTHER
from neurosym.core.files import PathLike
from neurosym.core.run import RunFolder
from neurosym.core.stats import Interval, proportion
from neurosym.data.arguments import Concepts, Data, Model
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples, load_as_audited, load_labelled
from neurosym.debugger import estimates
from neurosym.debugger.audited import audited_model, checksum, is_audited, unchanged_model
from neurosym.debugger.criteria import check_accuracy, new_shortcuts, recheck
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.scored import Scored
from neurosym.debugger.soundness import Check, Status
from neurosym.display.figures import Summary
from neurosym.logic.theory_file import load_theory
from neurosym.network.capture import capture
from neurosym.network.loading import as_audited
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace


@torch.inference_mode(False)
def check(
    run: PathLike, data: Data, model: Model | None = None, *, examples: Concepts | None = None
) -> Check:
    """Judge a model on new labelled data, by an earlier audit's concepts, verdicts and repair.

    By default that is the audited model with its repair. A given `model`, such as a retrained one,
    is judged as it is. If its layers differ, the concepts are carried over from the audited model,
    or learnt again from `examples`, which may also be a bank of them for this model.
    """
    folder = RunFolder.open(run)
    was, samples = folder.summary, load_labelled(load_as_audited(folder.summary, data))
    repair = Repair.load(file) if (file := folder.file(files.REPAIR)) else None
    if model is None and repair is None:
        model = audited_model(folder)  # Its file may have been written over since.
    model = None if model is None else as_audited(model, was)

    def traced(one: Model) -> Traced:
        return _named(trace(one, samples), was["classes"], samples)

    notes: list[str] = []
    audited = _audited(folder, model, notes)
    vouched: Any = audited if audited is None or repair is None else repair.apply(audited)
    if model is None or (model is audited and repair is None):
        model, subject = None, "the audited model" + " with its repair" * bool(repair)
        network, other, against = traced(vouched), audited, "the audited model"
    else:
        subject, network, other = "the given model", traced(model), vouched
        against = "the audited model" + " with its repair" * bool(repair)
    bank = _bank_for(
        network, folder, samples, examples, None if audited is None else traced(audited), notes
    )
    seen = observe(network, bank, samples)
    scored = Scored.of(
        seen, settled(network, bank, seen), _cluster_column(was, samples), was["seed"]
    )
    # The run speaks of the audit's classes, of which this data may have fewer or more.
    here = {name: output for output, name in scored.classes.items()}
    outputs = {name: here.get(name, output) for name, output in was["classes"].items()}

    right = None
    if other is not None:
        right = scored.right
        if model is not None or repair is not None:
            right = (
                capture(other, scored.samples, (), "Comparing").logits.argmax(1) == scored.targets
            )
    # An answer has allowed the repair what it was said to cost.
    stated = was["diagnosis"]["repair"] if model is None else None
    allowed = (
        min(0.0, stated["balanced"]["change"]["low"]) if stated and "balanced" in stated else 0
    )
    kept = check_accuracy(scored, right, against, was["diagnosis"], allowed)
    if missing := [name for name, output in outputs.items() if output not in scored.targets]:
        notes.append(
            f"This data lacks {len(missing)} of the audit's classes, such as {missing[0]}."
        )
        kept = replace(kept, status=min(kept.status, Status.CANNOT_TELL, key=[*Status].index))
    old = [one for one in was["diagnosis"]["shortcuts"] if one.get("ground") != "twin"]
    is_repaired = repair is not None and (model is None or model is not audited)
    rules = (is_repaired and folder.file(files.REPAIRED_THEORY)) or folder.path / files.THEORY
    return Check(
        subject,
        tuple(recheck(scored, one, outputs, was["diagnosis"]) for one in old),
        new_shortcuts(scored, folder),
        kept,
        estimates.share(scored.right, scored.clusters),
        None if right is None or right is scored.right else estimates.share(right, scored.clusters),
        _fidelity(rules, seen, scored.bank, outputs),
        (*notes, *(seen.matching.notes if seen.matching else ())),
    )


def _audited(run: RunFolder, given: Model | None, notes: list[str]) -> Model | None:
    """The audited model, where it can be had. Without another to judge, it must be."""
    if given is None:
        return unchanged_model(run)
    if is_audited(run, given):
        return given
    with suppress(InputError, OSError):
        audited = unchanged_model(run)
        # A run of release 0.1 cannot tell that its checkpoint was overwritten with the given one.
        if checksum(audited) != checksum(given):
            return audited
    notes.append("The audited model is not at hand, so accuracy is set against the run's figure.")
    return None


def _cluster_column(was: Summary, samples: Samples) -> str | None:
    column: str | None = was["keep_together"]
    return column if samples.columns is not None and column in samples.columns else None


def _named(network: Traced, outputs: Mapping[str, int], samples: Samples) -> Traced:
    """A model without class names gets the audit's, where too few labels are left to tell them."""
    labels = set(np.unique(np.asarray(samples.labels)).astype(str).tolist())
    if network.classes is not None or not labels < outputs.keys():
        return network
    names = {output: name for name, output in outputs.items()}
    count = network.forward(network.example).shape[1]
    return replace(network, classes=[names.get(at, str(at)) for at in range(count)])


def _bank_for(
    network: Traced,
    run: RunFolder,
    samples: Samples,
    examples: Concepts | None,
    audited: Traced | None,
    notes: list[str],
) -> ConceptBank:
    bank = run.bank()
    if fits(network, bank):
        return bank
    if examples is None and audited is not None and fits(audited, bank):
        notes.append("The concepts were carried over from the audited model.")
        return carry_over(network, bank, observe(audited, bank, samples))
    source = run.summary["examples"] if examples is None else examples
    given = None if source is None else load_concepts(network, source, samples)
    if isinstance(given, Examples):
        layer = bank.taps[0].layer if bank.taps[0].layer in network.layers else None
        given = learn_concepts(network, given, layer, seed=run.summary["seed"])
    elif given is None or examples is None:
        raise InputError(
            "This model's layers differ from the audited one's, so the concepts must be learnt "
            "again. Give their examples with --concepts."
        )
    notes.append("The concepts were learnt again, on this model's layers.")
    return given.select(name for name in bank.names if name in given)


def _fidelity(
    rules: PathLike, seen: Observed, bank: ConceptBank, outputs: Mapping[str, int]
) -> Interval:
    theory, names = load_theory(rules), {output: name for name, output in outputs.items()}
    if not all(concept in bank for concept in theory.concepts):
        return proportion(0, 0)
    predicted = [names.get(output, OTHER) for output in seen.captured.predicted.tolist()]
    agree = theory.predict(facts_of(seen, bank)).astype(str) == np.array(predicted)
    return proportion(agree.sum(), len(agree))
