"""Read a fitted bottleneck from its safetensors file."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from neurosym.bottleneck.concept_sets import ConceptSet
from neurosym.bottleneck.entropy import EntropyHead
from neurosym.bottleneck.heads import rule_head
from neurosym.bottleneck.linear_heads import as_module
from neurosym.bottleneck.model import FORMAT, ConceptBottleneck
from neurosym.core.bank import Evidence
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, load_arrays, write_text
from neurosym.core.theory import Theory
from neurosym.data.arguments import Model
from neurosym.linear.fit import Linear
from neurosym.logic.theory_file import load_theory
from neurosym.network.encoder import Encoder
from neurosym.network.loading import as_network, load_model
from neurosym.network.model import Network

_HUBS = ("timm:", "hf:", "torchvision:")
_BACKBONE = "encoder.backbone."


def load_bottleneck(path: PathLike, backbone: Model | None = None) -> ConceptBottleneck:
    """Read what `save` wrote.

    The file holds weights and no code. `backbone` gives the architecture and its preprocessing; it
    can be left out if the model was fitted on `timm:NAME`, `hf:NAME` or `torchvision:NAME`.
    """
    arrays, about = load_arrays(path, "bottleneck", FORMAT)
    answer_rates = arrays.pop("answer_rates", None)
    state = {name: torch.tensor(array) for name, array in arrays.items()}
    network = _backbone(path, about, backbone, state)
    model = ConceptBottleneck(
        Encoder.restore(network, about["taps"]),
        _linear(state, "detectors"),
        about["names"],
        about["classes"],
        about["groups"],
        [Evidence.from_json(stored) for stored in about["evidence"]],
        about["source"],
    )
    head: nn.Module
    if about["theory"]:
        head = rule_head(_theory(about["theory"]), model.names, model.classes)
    elif "head.out_bias" in state:
        head = EntropyHead(len(model.names), len(state["head.out_bias"]), torch.Generator())
    else:
        head = _linear(state, "head")
    residual = _linear(state, "residual") if "residual.weight" in state else None
    model.set_head(head, about["boolean"], residual)
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{path} was fitted on another backbone. {cause}") from error
    if stored := about["concept_set"]:
        by_class = {name: tuple(own) for name, own in stored["by_class"].items()}
        model.concept_set = ConceptSet(by_class, stored["dropped"])
    model.losses, model.answer_rates = tuple(about["losses"]), answer_rates
    return model


def _linear(state: dict[str, Tensor], name: str) -> nn.Linear:
    return as_module(Linear(state[f"{name}.weight"].numpy().T, state[f"{name}.bias"].numpy()))


def _theory(text: str) -> Theory:
    with TemporaryDirectory() as folder:
        write_text(file := Path(folder, "theory.lp"), text)
        return load_theory(file)


def _backbone(
    path: PathLike, about: dict[str, Any], given: Any, state: dict[str, Tensor]
) -> Network:
    """A file may name a hub's model, but never code to run."""
    spec = (about["backbone"] or "") if given is None else given
    if given is None and not spec.startswith(_HUBS):
        raise InputError(
            f"{path} holds weights, but not the backbone's code. Give the backbone that it was "
            f"fitted on{f', which was {spec}' if spec else ''}."
        )
    if isinstance(spec, str):
        own = {n.removeprefix(_BACKBONE): t for n, t in state.items() if n.startswith(_BACKBONE)}
        with TemporaryDirectory() as folder:
            save_file(own, weights := Path(folder, "backbone.safetensors"))
            return load_model(spec, weights)
    network = as_network(spec)
    if about["prepared"] and network.transform is None and network.tokenizer is None:
        raise InputError(
            f"{path} was fitted with preprocessing. Give the backbone as (model, transform)."
        )
    return network
