"""A repair: apply it, undo it, save it, and export the model that it gives."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from neurosym.core.arrays import Floats
from neurosym.core.bank import Tap
from neurosym.core.errors import InputError, listing
from neurosym.core.files import PathLike, load_arrays, replacing, save_arrays
from neurosym.data.arguments import Data, Model
from neurosym.debugger.repair.additions import Additions
from neurosym.debugger.repair.verification import Verification
from neurosym.debugger.repair.wrapper import Repaired
from neurosym.network.exporting import program
from neurosym.network.layers import WRAPPED, Layer
from neurosym.network.loading import as_network
from neurosym.network.model import Network, digest
from neurosym.network.traced import Traced, to_numpy
from neurosym.network.tracing import trace

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """CAV additions at one layer. Their weights depend on the input, and never on its label."""

    additions: Additions
    concepts: tuple[str, ...]
    """The shortcuts that it cancels. A baseline has none."""
    layers: Mapping[str, Layer]
    head: tuple[Floats, Floats] | None
    """The original weight and bias of the linear layer into which it folds, where it does."""
    digest: str
    """Identifies the weights that it was made for."""
    verification: Verification | None = None
    """None for a correction that the data could not check."""

    @classmethod
    def of(
        cls,
        network: Traced,
        additions: Additions,
        concepts: tuple[str, ...],
        verification: Verification | None,
    ) -> Repair:
        site = network.layer(additions.site.layer)
        layers = {
            tap.layer: network.layer(tap.layer) for tap in (*additions.readers, additions.site)
        }
        linear, head = network.module.get_submodule(site.module), None
        own = dict(linear.named_parameters()).keys() == {"weight", "bias"}
        plain = type(linear) is nn.Linear and own and "#" not in site.name
        if plain and site == network.head_layer and len(layers) == 1:
            head = to_numpy(linear.get_parameter("weight")), to_numpy(linear.get_parameter("bias"))
        return cls(additions, concepts, layers, head, _digest(network.module), verification)

    def __repr__(self) -> str:
        return f"<Repair of {listing(self.concepts) or 'the head'} at {self.layer}>"

    @property
    def layer(self) -> str:
        return self.additions.site.layer

    @property
    def folds(self) -> bool:
        """Whether the repaired model is the same architecture with other weights."""
        return self.head is not None

    def fits(self, model: Model) -> bool:
        """Whether these are the weights that the repair was made for."""
        return _digest(model) == self.digest

    def apply(self, model: Model) -> Any:
        """A repaired copy of a module, a `Network` or a `(module, transform)` pair."""
        if not self.fits(model):
            raise InputError("This repair was made for other weights, or is already applied.")
        module = deepcopy(module_of(model))
        if self.head is None:
            return _like(model, Repaired(module, self.additions, dict(self.layers)))
        self._set_head(module, self._folded(*self.head))
        return _like(model, module)

    def undo(self, model: Model) -> Any:
        """A copy of a repaired model, as it was before."""
        module = module_of(model)
        wrapped = isinstance(module, Repaired) and not self.folds
        module = deepcopy(module.get_submodule(WRAPPED) if wrapped else module)
        if self.head is not None:
            self._set_head(module, self.head)
        if not self.fits(module):
            raise InputError("This model is not the one that the repair was applied to.")
        return _like(model, module)

    def _folded(self, weight: Floats, bias: Floats) -> tuple[Floats, Floats]:
        effects = weight.astype(float) @ self.additions.directions.T
        readers = sum(self.additions.readers.values(), np.zeros(()))
        return weight + effects @ readers.T, bias - effects @ self.additions.offsets

    def _set_head(self, module: nn.Module, head: tuple[Floats, Floats]) -> None:
        linear = module.get_submodule(self.layers[self.layer].module)
        for name, array in zip(("weight", "bias"), head, strict=True):
            # A new parameter, since the old one may be tied to an embedding.
            old = linear.get_parameter(name)
            setattr(linear, name, nn.Parameter(torch.tensor(array).to(old), old.requires_grad))

    def export(self, model: Model, path: PathLike, example: Data | None = None) -> None:
        """Write the repaired model so that it loads without this package, and without a GPU.

        `.safetensors`, `.pt` or `.pth` gives a state dict, where the repair folds. `.pt2` gives a
        `torch.export` program for any repair, and needs some `example` inputs.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in (".safetensors", ".pt", ".pth", ".pt2"):
            raise InputError(f"{path} must end in .safetensors, .pt, .pth or .pt2.")
        if suffix != ".pt2" and not self.folds:
            raise InputError(
                f"This repair does not fold into the weights at {self.layer}, so a state dict "
                "cannot hold it. Export it to a .pt2 file, which `torch.export.load` reads."
            )
        if suffix == ".pt2" and example is None:
            raise InputError("A .pt2 program needs `example` inputs.")
        module = module_of(self.apply(model)).cpu()
        with replacing(path) as scratch:
            if suffix == ".pt2" and example is not None:
                torch.export.save(program(module, trace(model, example)), scratch)
                return
            state = {name: t.contiguous().clone() for name, t in module.state_dict().items()}
            (save_file if suffix == ".safetensors" else torch.save)(state, scratch)

    def save(self, path: PathLike) -> None:
        """Write the repair alone, as safetensors."""
        additions = self.additions
        arrays = additions.arrays() | dict(zip(("weight", "bias"), self.head or (), strict=False))
        about = {
            "site": additions.site,
            "names": additions.names,
            "taps": list(additions.readers),
            "concepts": self.concepts,
            "layers": [asdict(layer) for layer in self.layers.values()],
            "digest": self.digest,
            "verification": self.verification and asdict(self.verification),
        }
        save_arrays(path, "repair", FORMAT, arrays, about)

    @classmethod
    def load(cls, path: PathLike) -> Repair:
        """Read what `save` wrote."""
        arrays, about = load_arrays(path, "repair", FORMAT)
        readers = {Tap(*tap): arrays[f"reader{at}"] for at, tap in enumerate(about["taps"])}
        site, names = Tap(*about["site"]), tuple(about["names"])
        layers = (
            Layer(**{**layer, "shape": tuple(layer["shape"]), "axes": tuple(layer["axes"])})
            for layer in about["layers"]
        )
        return cls(
            Additions(site, names, readers, arrays["offsets"], arrays["directions"]),
            tuple(about["concepts"]),
            {layer.name: layer for layer in layers},
            (arrays["weight"], arrays["bias"]) if "weight" in arrays else None,
            about["digest"],
            about["verification"] and Verification.from_json(about["verification"]),
        )


def _digest(model: Model) -> str:
    """Identifies the weights, together with any repairs that wrap them."""
    module = module_of(model)
    earlier = (part.directions for part in module.modules() if isinstance(part, Repaired))
    return digest([*module.parameters(), *earlier])


def module_of(model: Model) -> nn.Module:
    return model if isinstance(model, nn.Module) else as_network(model).module


def _like(model: Model, module: nn.Module) -> Any:
    """`module`, in the form in which the user gave `model`."""
    if isinstance(model, nn.Module):
        return module
    if isinstance(model, tuple):
        return module, model[1]
    network = as_network(model)
    plain = Network(**{part.name: getattr(network, part.name) for part in fields(Network)})
    return replace(plain, module=module, reference=None)
