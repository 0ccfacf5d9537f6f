"""Load a model from timm, Hugging Face, torchvision or a user's file."""

from __future__ import annotations

import logging
import runpy
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from torch import nn

from neurosym.core.errors import InputError, NeurosymError, unknown
from neurosym.core.files import PathLike
from neurosym.data.arguments import Model
from neurosym.data.class_names import read_class_names
from neurosym.network.checkpoints import Checkpoint, load_state, read_checkpoint
from neurosym.network.classes import both_sides
from neurosym.network.devices import chosen_device, move
from neurosym.network.hubs import from_timm, from_torchvision
from neurosym.network.hugging_face import from_adapter, from_hugging_face, with_state
from neurosym.network.model import Network, Task
from neurosym.network.preprocessing import described
from neurosym.network.tasks import one_output
from neurosym.network.untrained import Draws

_HUBS = {"timm": from_timm, "hf": from_hugging_face, "torchvision": from_torchvision}
logger = logging.getLogger(__name__)


def load_model(
    spec: Model,
    weights: PathLike | None = None,
    classes: PathLike | Sequence[str] | None = None,
    device: str | None = None,
    *,
    task: Task | None = None,
    output: str | int | None = None,
    cuts: Sequence[float] | None = None,
    scale: float | None = None,
    entry: str | None = None,
) -> Network:
    """Build `timm:NAME`, `hf:NAME`, `torchvision:NAME` or `file.py:function`, or describe a module.

    `weights` is a checkpoint that takes the place of the pretrained one. Of several copies in it,
    `entry`, or `FILE:ENTRY`, chooses one. `classes` names the outputs in order: a list, a text with
    commas, or a file. `task` says what they are. `output` reads one of a multi-label model's or a
    regressor's alone, and `cuts` part a regressor's into ranges, which then serve as its classes;
    `scale` is the size of its typical error. A model that is built goes to `device`, by default the
    one that NEUROSYM_DEVICE names, or else a GPU if there is one.
    """
    if task not in (None, *get_args(Task)):
        raise unknown("task", task, get_args(Task))
    if isinstance(spec, str):
        network = _built(spec, weights, entry, device)
    elif weights is not None or device is not None:
        raise InputError("A module is never changed: load its weights, and move it, yourself.")
    else:
        given = as_network(spec)
        network = Network(**{part.name: getattr(given, part.name) for part in fields(Network)})
    if classes is not None:
        network = network.stating(classes=both_sides(read_class_names(classes)))
    if task is not None:
        network = network.stating(task=task)
    if output is None and not cuts:
        return network
    return one_output(network, network.output or 0 if output is None else output, None, cuts, scale)


def as_network(model: Model) -> Network:
    """A `Network` from a spec, a module, or a pair of a module and its transform or tokenizer.

    A timm, Hugging Face or torchvision model, alone or inside a wrapper, brings its own
    preprocessing.
    """
    if isinstance(model, Network):
        return model
    if isinstance(model, str):
        return load_model(model)
    module, given = model if isinstance(model, tuple) and len(model) == 2 else (model, None)
    if not isinstance(module, nn.Module):
        raise InputError(f"A model is a torch.nn.Module, not a {type(module).__name__}.")
    return described(module, given)


def view_of(network: Network) -> dict[str, Any]:
    """The arguments with which `load_model` reads another model's outputs in the same way."""
    if network.output is None:
        return {"task": network.task} if network.task else {}
    known = {name: getattr(network, name) for name in ("task", "output", "cuts", "scale")}
    return {"classes": network.output_names, **known}


def as_audited(model: Model, summary: Mapping[str, Any]) -> Model:
    """A model, with its outputs read as a run read those of its own."""
    chosen = isinstance(model, Network) and model.output is not None
    return model if chosen or not summary.get("view") else load_model(model, **summary["view"])


def _built(spec: str, weights: PathLike | None, entry: str | None, device: str | None) -> Network:
    source, _, name = spec.partition(":")
    file, _, function = spec.rpartition(":")
    path = None if weights is None else Path(weights).absolute()
    if path is not None and ":" in path.name and not path.exists():
        start, _, entry = path.name.rpartition(":")
        path = path.with_name(start)
    adapted = source == "hf" and path is not None and (path / "adapter_config.json").is_file()
    checkpoint = None if path is None or adapted else read_checkpoint(path, entry)
    if source in _HUBS and name:
        if source == "hf" and Path(name).is_dir():
            spec = f"hf:{Path(name).absolute()}"
        network = from_adapter(str(path), name) if adapted else _HUBS[source](name, checkpoint)
    elif file.endswith(".py") and function:
        spec = f"{Path(file).absolute()}:{function}"
        network = _with_weights(Path(file).absolute(), function, checkpoint)
    else:
        raise InputError(
            f"{spec!r} names no model. Write timm:NAME, hf:NAME, torchvision:NAME or "
            "file.py:function."
        )
    for note in network.notes:
        logger.warning("%s", note)
    network.module.eval()
    own, _ = network.placement()
    if (chosen := chosen_device(device, own)) != own:
        move(network.module, chosen)
    reference: dict[str, Any] = {"spec": spec, "weights": path and str(path), "classes": None}
    return replace(network, reference=reference | ({"entry": entry} if entry else {}))


def _with_weights(file: Path, function: str, checkpoint: Checkpoint | None) -> Network:
    if checkpoint is None:
        with Draws() as draws:
            network = _from_file(file, function)
        return replace(network, drawn=frozenset(draws.drawn))
    network = _from_file(file, function)
    module = network.module
    state, notes = checkpoint.state_for(module)
    if hasattr(module, "main_input_name") and state.keys() - module.state_dict().keys():
        state = with_state(module, state, checkpoint).state_dict()
    load_state(module, state, checkpoint.path)
    return replace(network, notes=network.notes + notes)


def _from_file(file: Path, function: str) -> Network:
    if not file.is_file():
        raise InputError(f"The model file {file} does not exist.")
    # As when Python runs the file itself, it may import the files beside it.
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(file), run_name=file.stem)
            if not callable(names.get(function)):
                raise unknown(
                    f"function in {file.name}", function, (n for n in names if n.islower())
                )
            return as_network(names[function]())
    except NeurosymError:
        raise
    except Exception as error:
        raise InputError(
            f"{file.name}:{function} failed: {type(error).__name__}: {error}"
        ) from error
