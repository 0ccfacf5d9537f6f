"""Single units as a concept method."""

from neurosym.concepts.method import Materials, Method
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.units.dissection import dissect_layer


def _best_units(given: Materials) -> ConceptBank:
    """For each concept, the unit with the best IoU among those that dissection names after it."""
    if given.masks is None and given.examples is None:
        raise InputError("It needs masks, concept examples or the truth.")
    masked = given.masks is not None
    inputs, concepts = (given.samples, given.masks) if masked else given.need_table()
    found = dissect_layer(
        given.network,
        inputs,
        concepts,
        given.map_layer if masked else given.tap.layer,
        max_length=1,
        ablation="none",
        colours=False,
        mask_classes=given.mask_classes,
        seed=given.seed,
    )
    ranked = found.table[found.table["iou"] > 0].sort_values("iou", ascending=False, kind="stable")
    best: dict[str, int] = {}
    for formula, unit in zip(ranked["formula"], ranked["unit"], strict=True):
        if formula.is_Symbol:
            best.setdefault(formula.name, unit)
    bank = found.bank(best.values())
    bank = bank.rename(dict(zip(bank.names, best, strict=True)))
    return bank if masked else given.as_learnt(bank)


METHODS = {"units": Method(_best_units)}
