"""Choose and fit what stands between the concepts and the output."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from torch import nn

from neurosym.bottleneck.entropy import fit_entropy
from neurosym.bottleneck.layers import RuleHead
from neurosym.bottleneck.linear_heads import (
    PER_CLASS,
    as_module,
    fit_dense,
    on_grid,
    original_labels,
)
from neurosym.core.arrays import Array, Floats
from neurosym.core.errors import InputError, listing, unknown
from neurosym.core.facts import Facts
from neurosym.core.theory import Theory
from neurosym.linear.elastic_net import fit_sparse
from neurosym.linear.ridge import RidgePath
from neurosym.logic.induction import induce
from neurosym.logic.knowledge.base import Kb

HEADS = ("linear", "sparse", "entropy", "rules")


class HeadOptions(NamedTuple):
    kind: str = "linear"
    boolean: bool = False
    residual: bool = False
    per_class: int = PER_CLASS
    kb: Kb = None
    seed: int = 0

    def checked(self, classes: Sequence[Hashable] | None) -> HeadOptions:
        """Refuse what cannot be fitted, before any work is done. Logic reads Boolean concepts."""
        if self.kind not in HEADS:
            raise unknown("head", self.kind, HEADS)
        logical = self.kind in ("entropy", "rules")
        if logical and (classes is None or self.residual):
            raise InputError(f"The {self.kind!r} head gives classes, and takes no residual.")
        if self.kb is not None and self.kind != "rules":
            raise InputError('A knowledge base shapes the head only with head="rules".')
        if self.per_class < 1:
            raise InputError(f"A class needs at least one concept, not {self.per_class}.")
        return self._replace(boolean=self.boolean or logical)


def fit_head(
    probabilities: Floats,
    targets: Array,
    names: Sequence[str],
    classes: Sequence[Hashable],
    options: HeadOptions,
) -> nn.Module:
    """From (samples, concepts) and positions of classes; for regression, numbers and no classes."""
    outputs, seed = len(classes) or 1, options.seed
    values = (probabilities >= 0.5).astype(np.float32) if options.boolean else probabilities
    if options.kind == "rules":
        facts = Facts.of(values >= 0.5, names, predicted=np.array(classes)[targets])
        return rule_head(induce(facts, kb=options.kb, seed=seed), names, classes)
    if options.kind == "entropy":
        return fit_entropy(values, targets, outputs, seed)
    if options.kind == "sparse":
        head = as_module(fit_sparse(values, targets, outputs, options.per_class, seed))
    else:
        head = as_module(fit_dense(values, targets, outputs, seed))
    return on_grid(head, values) if options.boolean and classes else head


def fit_residual(given: Floats, features: Floats, targets: Array, seed: int) -> nn.Linear:
    """A linear map of the features that makes up what the head's outputs, `given`, lack.

    On its own training samples a head errs too seldom to show what it lacks. So the map is fitted
    to the gap between the head's logits and a linear probe's, which is there on every sample.
    """
    if given.shape[1] == 1:
        wanted = targets[:, None]
    else:
        wanted = fit_dense(features, targets, given.shape[1], seed)(features)
    return as_module(RidgePath(features).solve(wanted - given))


def rule_head(theory: Theory, names: Sequence[str], classes: Sequence[Hashable] | None) -> RuleHead:
    """A head from a theory that reads only these concepts and gives only these classes."""
    if classes is None:
        raise InputError("A theory gives classes, and this model predicts a number.")
    if strangers := [name for name in theory.concepts if name not in names]:
        raise InputError(f"The theory cites concepts that the model lacks: {listing(strangers)}.")
    known = [str(label) for label in classes]
    if strangers := [name for name in theory.classes if name not in known]:
        raise InputError(f"The theory gives classes that the model lacks: {listing(strangers)}.")
    return RuleHead(replace(theory, labels=original_labels(classes)), names, known)
