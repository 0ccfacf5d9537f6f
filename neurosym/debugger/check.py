"""Do an audit's findings and its repair still hold, on new data or for a new model?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from neurosym.concepts.calibration import settled
from neurosym.concepts.detection import AnotherModelError, check_bank, facts_of, observe
from neurosym.concepts.methods.cav import learn_concepts
from neurosym.concepts.sources import load_concepts
from neurosym.core import run as files
from neurosym.core import stats
from neurosym.core.arrays import Floats
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.facts import OTHER
from neurosym.core.files import PathLike
from neurosym.core.run import RunFolder
from neurosym.core.stats import Interval
from neurosym.data.examples import Examples
from neurosym.data.samples import Samples, load_as_audited, load_labelled
from neurosym.debugger.case import Case
from neurosym.debugger.groups import presence
from neurosym.debugger.repair.model_repair import Repair
from neurosym.debugger.suspects import SMALLEST_EFFECT, Effects, is_testable
from neurosym.logic.theory_file import load_theory
from neurosym.network.loading import load_model
from neurosym.network.model import Network
from neurosym.network.traced import Traced
from neurosym.network.tracing import trace


@dataclass(frozen=True)
class Recheck:
    """One of the audit's shortcuts, measured again."""

    concept: str
    target: str
    was: float
    """Its effect in the audit."""
    now: Interval | None
    """None where the new data does not part the concept from the class."""
    back: bool

    def __str__(self) -> str:
        pair = f"{self.concept} for {self.target}"
        if self.now is None:
            return f"{pair}: cannot tell, as this data does not part them."
        verdict = "BACK" if self.back else "not back"
        return f"{pair}: {verdict}. Effect {self.now:+.0%}; was {self.was:+.0%}."


@dataclass(frozen=True)
class Check:
    """The verdict on `subject`: the given model as it is, or else the run's with its repair."""

    subject: str
    shortcuts: tuple[Recheck, ...]
    accuracy: Interval
    other_accuracy: Interval | None
    """With the repair where the subject is without it, and the other way round."""
    fidelity: Interval
    """Of the run's rules for the subject."""
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not any(shortcut.back for shortcut in self.shortcuts)

    def summary(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    def __str__(self) -> str:
        verdict = "no shortcut is back" if self.passed else "a shortcut is back"
        if self.passed and any(shortcut.now is None for shortcut in self.shortcuts):
            verdict = "this data cannot show whether every shortcut is gone"
        if not self.shortcuts:
            verdict = "no shortcut is back, since the audit found none to look for"
        other = "without" if self.subject == _REPAIRED else "with"
        lines = [f"In {self.subject}, {verdict}.", *(f"  {s}" for s in self.shortcuts)]
        lines.append(f"Accuracy {self.accuracy:.0%}.")
        if self.other_accuracy:
            lines[-1] += f" It is {self.other_accuracy:.0%} {other} the repair."
        lines.append(f"The rules give the same class on {self.fidelity:.0%}.")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


_REPAIRED = "the audited model with its repair"


def audited_model(run: RunFolder, weights: PathLike | None = None) -> Network:
    """Build the run's model again, if need be with other weights."""
    if not (reference := run.summary["model"]):
        raise InputError(f"{run.path} was made from a model in memory. Name it with --model.")
    spec: str = reference["spec"]
    # A relative path is of a file that the run keeps.
    spec = str(run.path / spec) if ".py:" in spec else spec
    stored = reference["weights"] and run.path / reference["weights"]
    return load_model(spec, weights or stored, reference["classes"])


@torch.inference_mode(False)
def check(run: PathLike, data: Any, model: Any = None, *, examples: Any = None) -> Check:
    """Run an earlier audit's concepts, rules and repair on new labelled data.

    With `model`, such as a retrained one, that is judged as it is. If its layers differ, the
    concepts are learnt again from `examples`, by default those of the audit. That may also
    be a bank of the same concepts for this model.
    """
    folder = RunFolder.open(run)
    samples = load_labelled(load_as_audited(folder.summary, data))
    network = trace(audited_model(folder) if model is None else model, samples)
    network = _named(network, folder.summary["classes"], samples)
    bank, notes = _bank_for(network, folder, samples, examples)
    seen = observe(network, bank, samples)
    case = Case.of(seen, settled(seen.network, bank, seen))
    # The rules speak of the audit's classes, of which this data may have fewer or more.
    here = {name: output for output, name in case.classes.items()}
    outputs = {name: here.get(name, output) for name, output in folder.summary["classes"].items()}

    repair = Repair.load(file) if (file := folder.file(files.REPAIR)) else None
    plain, repaired = seen.captured.logits, None
    if repair is not None and repair.fits(network):
        repaired = case.repaired(repair.additions, seen.captured)
    elif repair is not None and model is None:
        raise InputError("The model's weights have changed since the audit. Give it as --model.")
    subject, logits, other = (
        "the audited model" if model is None else "the given model",
        plain,
        repaired,
    )
    if model is None and repaired is not None:
        subject, logits, other = _REPAIRED, repaired, plain

    def accuracy(outputs: Floats) -> Interval:
        return stats.proportion((outputs[case.rows].argmax(1) == case.targets).sum(), len(case))

    rules = folder.file(files.REPAIRED_THEORY) if logits is repaired or repaired is None else None
    theory = load_theory(rules or folder.path / files.THEORY)
    names = {output: name for name, output in outputs.items()}
    predicted = [names.get(output, OTHER) for output in logits.argmax(1).tolist()]
    agree = theory.predict(facts_of(seen, case.bank)).astype(str) == np.array(predicted)
    return Check(
        subject,
        _rechecks(case, logits[case.rows], folder.summary["diagnosis"]["shortcuts"], outputs),
        accuracy(logits),
        None if other is None else accuracy(other),
        stats.proportion(agree.sum(), len(agree)),
        (*notes, *(seen.matching.notes if seen.matching else ())),
    )


def _named(network: Traced, outputs: Mapping[str, int], samples: Samples) -> Traced:
    """A model without class names gets the audit's, where too few labels are left to tell them."""
    labels = set(np.unique(np.asarray(samples.labels)).astype(str).tolist())
    if network.classes is not None or not labels < outputs.keys():
        return network
    names = {output: name for name, output in outputs.items()}
    count = network.forward(network.example).shape[1]
    return replace(network, classes=[names.get(at, str(at)) for at in range(count)])


def _bank_for(
    network: Traced, run: RunFolder, samples: Samples, examples: Any
) -> tuple[ConceptBank, list[str]]:
    bank = run.bank()
    try:
        if all(tap.layer in network.layers for tap in bank.taps):
            check_bank(network, bank)
            return bank, []
    except AnotherModelError:
        pass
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
    return given.select(bank.names), ["The concepts were learnt again, on this model's layers."]


def _rechecks(
    case: Case, logits: Floats, shortcuts: list[Mapping[str, Any]], outputs: Mapping[str, int]
) -> tuple[Recheck, ...]:
    """A shortcut is back when, beyond doubt, it has a third of its old effect."""
    present = presence(case)
    pulled = (outputs[shortcut["target"]] for shortcut in shortcuts)
    effects = Effects(present, case.targets, logits.argmax(1), pulled)

    def again(shortcut: Mapping[str, Any]) -> Recheck:
        concept, target, was = shortcut["concept"], shortcut["target"], shortcut["effect"]["value"]
        at = case.bank.names.index(concept)
        if not is_testable(present[:, at], case.targets):
            return Recheck(concept, target, was, None, back=False)
        now = effects.of(at, outputs[target]).effect
        return Recheck(concept, target, was, now, now.low > max(SMALLEST_EFFECT, was / 3))

    return tuple(map(again, shortcuts))
