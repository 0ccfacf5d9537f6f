"""A bottleneck's detectors as a concept method for its frozen backbone."""

from functools import partial

from neurosym.bottleneck.fit import fit_bottleneck
from neurosym.bottleneck.model import ConceptBottleneck
from neurosym.concepts.method import Materials, Method
from neurosym.core.arrays import unit
from neurosym.core.bank import Concept, ConceptBank
from neurosym.core.errors import InputError
from neurosym.network.traced import to_numpy


def _supervised(training: str, given: Materials) -> ConceptBank:
    if not given.need_examples().labelled:
        raise InputError("It needs a table of concepts for samples of the task, not sets.")
    fit = partial(fit_bottleneck, training=training, layer=given.tap, seed=given.seed)
    return _detectors(fit(given.network, *given.need_table()), given)


def _label_free(given: Materials) -> ConceptBank:
    fit = partial(fit_bottleneck, image_text=given.image_text, layer=given.tap, seed=given.seed)
    return _detectors(fit(given.network, given.samples, list(given.need_words())), given)


def _detectors(model: ConceptBottleneck, given: Materials) -> ConceptBank:
    """A bottleneck's concept layer is linear in the frozen layer, so it is a bank for the model."""
    weights, biases = to_numpy(model.detectors.weight), to_numpy(model.detectors.bias)
    digest = given.network.digest(given.network.layer(given.tap.layer))
    return ConceptBank(
        tuple(
            Concept(
                concept.name,
                given.tap,
                weight,
                -float(bias),
                direction=unit(weight),
                source=concept.source,
                model=digest,
                threshold_from="labels",
                evidence=concept.evidence,
            )
            for concept, weight, bias in zip(model.bank, weights, biases, strict=True)
        )
    )


METHODS = {
    "bottleneck": Method(partial(_supervised, "sequential")),
    "joint-bottleneck": Method(partial(_supervised, "joint")),
    "label-free": Method(_label_free),
}
