"""Is a model sound on new data: its shortcuts gone, none new, and no accuracy lost?

Each of the three can be shown to hold, shown to fail, or be beyond what the data can tell.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import torch

from neurosym.concepts.calibration import settled
from neurosym.concepts.carrying import carry_over, fits
from neurosym.concepts.detection import Observed, facts_of, observe
from neurosym.concepts.methods.cav import learn_concepts
from neurosym.concepts.sources import load_concepts
from neurosym.core import run as files
from neurosym.core.answers import Answer, Verdict
from neurosym.core.arrays import Bools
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
from neurosym.debugger.answers import read_answers
from neurosym.debugger.estimates import Change
from neurosym.debugger.groups import estimate_groups, is_parted, pull
from neurosym.debugger.reliance import measure_effects
from neurosym.debugger.repair.model_repair import Repair, weights_digest
from neurosym.debugger.scored import Scored
from neurosym.debugger.verdicts import rule
from neurosym.display.check import check_text
from neurosym.display.figures import Summary
from neurosym.logic.knowledge.base import load_knowledge
from neurosym.logic.knowledge.conceptnet import load_conceptnet
from neurosym.logic.theory_file import load_theory
from neurosym.network.capture import capture
from neurosym.network.loading import as_audited, load_model
from neurosym.network.model import Network
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace

MOST_PULL = 0.2
"""A shortcut is gone when it has under half of its old pull, and under this much."""
LOST, KEPT = 0.02, 0.05
"""Accuracy is lost when it clearly falls, by the first or more. It is kept when a fall of the
second can be ruled out."""


class Status(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    CANNOT_TELL = "cannot tell"
    SOUND = "sound"


@dataclass(frozen=True)
class Recheck:
    """One of the audit's shortcuts, measured again."""

    concept: str
    target: str
    was: float
    """How much more often the target was predicted with the concept, at the same label."""
    now: Interval | None
    """None where the new data does not part the concept from the class."""
    status: Status

    @property
    def back(self) -> bool:
        """It is there again, or reversed."""
        return self.status == Status.FAILED


@dataclass(frozen=True)
class AccuracyCheck:
    """Class-balanced accuracy, against that of the model which the run vouches for."""

    against: str
    balanced: Change
    status: Status


@dataclass(frozen=True)
class Check:
    """The verdict on `subject`: the given model as it is, or else the run's with its repair."""

    subject: str
    shortcuts: tuple[Recheck, ...]
    new_shortcuts: tuple[tuple[str, str], ...]
    """Concepts and classes that this data proves, and that the audit did not have."""
    kept: AccuracyCheck
    accuracy: Interval
    other_accuracy: Interval | None
    """Of the model that the subject is compared with, where that could be run."""
    fidelity: Interval
    """Of the run's rules for the subject."""
    notes: tuple[str, ...]

    @property
    def status(self) -> Status:
        """The worst of the parts."""
        parts = [self.kept.status, *(shortcut.status for shortcut in self.shortcuts)]
        return Status.FAILED if self.new_shortcuts else min(parts, key=[*Status].index)

    @property
    def passed(self) -> bool:
        """Whether the model was shown to be sound."""
        return self.status == Status.SOUND

    def summary(self) -> dict[str, Any]:
        """The check as JSON values."""
        shortcuts = [{**asdict(shortcut), "back": shortcut.back} for shortcut in self.shortcuts]
        return {
            "passed": self.passed,
            "status": self.status,
            **asdict(self),
            "shortcuts": shortcuts,
        }

    def __str__(self) -> str:
        return check_text(self.summary())


def audited_model(run: RunFolder, weights: PathLike | None = None) -> Network:
    """Build the run's model again, if need be with other weights."""
    if not (reference := run.summary["model"]):
        raise InputError(f"{run.path} was made from a model in memory. Name it with --model.")
    spec: str = reference["spec"]
    # A relative path is of a file that the run keeps.
    spec = str(run.path / spec) if ".py:" in spec else spec
    stored = reference["weights"] and run.path / reference["weights"]
    entry = None if weights else reference.get("entry")
    stated = {"classes": reference["classes"], **run.summary.get("view", {})}
    return load_model(spec, weights or stored, entry=entry, **stated)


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
    audited = _audited(folder, repair, model, notes)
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
    kept = _accuracy(scored, right, against, was["diagnosis"], allowed)
    if missing := [name for name, output in outputs.items() if output not in scored.targets]:
        notes.append(
            f"This data lacks {len(missing)} of the audit's classes, such as {missing[0]}."
        )
        kept = replace(kept, status=min(kept.status, Status.CANNOT_TELL, key=[*Status].index))
    old = [one for one in was["diagnosis"]["shortcuts"] if one.get("ground") != "twin"]
    is_repaired = repair is not None and not repair.fits(network)
    rules = (is_repaired and folder.file(files.REPAIRED_THEORY)) or folder.path / files.THEORY
    return Check(
        subject,
        tuple(_again(scored, one, outputs, was["diagnosis"]) for one in old),
        _new_shortcuts(scored, folder),
        kept,
        estimates.share(scored.right, scored.clusters),
        None if right is None or right is scored.right else estimates.share(right, scored.clusters),
        _fidelity(rules, seen, scored.bank, outputs),
        (*notes, *(seen.matching.notes if seen.matching else ())),
    )


def _audited(
    run: RunFolder, repair: Repair | None, given: Model | None, notes: list[str]
) -> Model | None:
    """The audited model, where it can be had. Without another to judge, it must be."""
    digest = repair.digest if repair else run.summary.get("digest")
    if given is not None and weights_digest(given) == digest:
        return given
    try:
        audited = audited_model(run)
        if digest not in (None, weights_digest(audited)):
            raise InputError(
                "The model's weights have changed since the audit. Give it as --model."
            )
    except (InputError, OSError):
        if given is None:
            raise
        notes.append(
            "The audited model is not at hand, so accuracy is set against the run's figure."
        )
        return None
    return audited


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


def _again(scored: Scored, shortcut: Summary, outputs: Mapping[str, int], was: Summary) -> Recheck:
    concept, target = shortcut["concept"], shortcut["target"]
    # A training set hides the pull, though not the effect inside the network.
    before = (not was.get("training_set") and shortcut.get("pull")) or shortcut["effect"]
    unknown = Recheck(concept, target, before["value"], None, Status.CANNOT_TELL)
    if concept not in scored.bank:
        return unknown
    present = estimate_groups(scored, [scored.bank.names.index(concept)])[:, 0] > 0.5
    if not is_parted(present, scored.targets):
        return unknown
    now = pull(scored.predicted == outputs[target], present, scored)
    bound = float(np.clip(abs(before["value"]) / 2, MOST_PULL / 4, MOST_PULL))
    if max(now.low, -now.high) > bound:
        return replace(unknown, now=now, status=Status.FAILED)
    gone = max(now.high, -now.low) < bound
    return replace(unknown, now=now, status=Status.SOUND if gone else Status.CANNOT_TELL)


def _new_shortcuts(scored: Scored, run: RunFolder) -> tuple[tuple[str, str], ...]:
    """Those that this data proves, and those that were forbidden and now clearly pull."""
    was, classes = run.summary, list(scored.classes.values())
    answers: list[Answer] = []
    for sentence in was["corrections"]:
        with suppress(InputError):  # It speaks of a class that this data lacks.
            answers += read_answers([sentence], scored.bank, classes)
    conceptnet = load_conceptnet(was["conceptnet"]) if was["conceptnet"] else None
    effects = measure_effects(scored, np.array(sorted(scored.classes)), was["seed"])
    rulings = rule(
        scored, effects, answers, load_knowledge(run.knowledge()), conceptnet, was["seed"]
    )
    known = {shortcut["concept"] for shortcut in was["diagnosis"]["shortcuts"]}
    pairs = rulings.having(Verdict.SHORTCUT, "data")
    for pair in rulings.having(Verdict.SHORTCUT, "answer", "knowledge"):
        now = pull(scored.predicted == pair.target, scored.holds[:, pair.concept], scored)
        pairs += [pair] * (max(now.low, -now.high) > MOST_PULL / 2)
    found = ((scored.bank.names[concept], scored.classes[target]) for concept, target in pairs)
    return tuple(pair for pair in found if pair[0] not in known)


def _accuracy(
    scored: Scored, other: Bools | None, against: str, was: Summary, allowed: float
) -> AccuracyCheck:
    """Sample by sample where the `other` model could be run, and else against the run's figure."""
    if other is not None:
        change = estimates.balanced_change(other, scored.right, scored.targets, scored.clusters)
    else:
        repair: Summary = was["repair"] or {}
        if "balanced_accuracy" in was:
            stored = repair["balanced"]["after"] if repair else was["balanced_accuracy"]
            now = estimates.balanced(scored.right, scored.targets, scored.clusters)
        else:  # A run of release 0.1 has the overall accuracy alone.
            stored = repair.get("after", was["accuracy"])
            now = estimates.share(scored.right, scored.clusters)
        change, against = estimates.difference(Interval(**stored), now), "the audit"
    classes = len(np.unique(scored.targets))
    fell = change.change.high < allowed and change.change.value <= allowed - LOST
    if classes > 1 and np.ptp(scored.predicted) == 0:
        status = Status.FAILED
    elif fell:
        status = Status.CANNOT_TELL if other is None and was.get("training_set") else Status.FAILED
    elif change.change.low > allowed - KEPT and change.after.low > 1 / classes:
        status = Status.SOUND
    else:
        status = Status.CANNOT_TELL
    return AccuracyCheck(against, change, status)


def _fidelity(
    rules: PathLike, seen: Observed, bank: ConceptBank, outputs: Mapping[str, int]
) -> Interval:
    theory, names = load_theory(rules), {output: name for name, output in outputs.items()}
    if not all(concept in bank for concept in theory.concepts):
        return proportion(0, 0)
    predicted = [names.get(output, OTHER) for output in seen.captured.logits.argmax(1).tolist()]
    agree = theory.predict(facts_of(seen, bank)).astype(str) == np.array(predicted)
    return proportion(agree.sum(), len(agree))
