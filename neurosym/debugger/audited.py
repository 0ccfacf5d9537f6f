"""Build a run's model again, and tell whether it is still the one that was audited."""

from __future__ import annotations

from torch import Tensor, strided

from neurosym.core.errors import InputError
from neurosym.core.files import PathLike
from neurosym.core.relocation import check_found, file_of
from neurosym.core.run import REPAIR, RunFolder
from neurosym.data.arguments import Model
from neurosym.debugger.repair.model_repair import Repair, module_of
from neurosym.network.cache import key
from neurosym.network.loading import load_model
from neurosym.network.model import Network


def audited_model(run: RunFolder, weights: PathLike | None = None) -> Network:
    """The run's model as its files are now, if need be with other weights."""
    if not (reference := run.summary["model"]):
        raise InputError(f"{run.path} was made from a model in memory. Name it with --model.")
    check_found(file_of(reference["spec"]), "--model")
    check_found(None if weights else reference["weights"], "--weights")
    entry = None if weights else reference.get("entry")
    stated = {"classes": reference["classes"], **run.summary.get("view", {})}
    return load_model(reference["spec"], weights or reference["weights"], entry=entry, **stated)


def unchanged_model(run: RunFolder) -> Network:
    """The run's model. It is refused where its weights are known to have changed."""
    if is_audited(run, network := audited_model(run)) is False:
        raise InputError(
            "The model's weights have changed since the audit. Name those that you mean with "
            "--weights, or audit again."
        )
    return network


def is_audited(run: RunFolder, model: Model) -> bool | None:
    """Whether a model has the audited weights. A run of release 0.1 knows by its repair, or not."""
    if "checksum" in run.summary:
        return checksum(model) == str(run.summary["checksum"])
    return Repair.load(file).fits(model) if (file := run.file(REPAIR)) else None


def checksum(model: Model) -> str:
    """Identifies every weight and running statistic exactly, on any device."""
    state = module_of(model).state_dict().values()
    dense = (part for part in state if isinstance(part, Tensor) and part.layout == strided)
    return key(*(part.dequantize() if part.is_quantized else part for part in dense)).hex()[:16]
