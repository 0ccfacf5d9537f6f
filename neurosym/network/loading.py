"""Load a classifier from timm, Hugging Face, torchvision or a user's file."""

from __future__ import annotations

import runpy
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from neurosym.core.errors import InputError, NeurosymError, listing, unknown
from neurosym.core.files import PathLike
from neurosym.network.classes import imagenet_names, read_class_names
from neurosym.network.devices import chosen_device, move
from neurosym.network.model import Network, Transform

State = Mapping[str, Tensor]


def load_model(
    spec: str,
    weights: PathLike | None = None,
    classes: PathLike | Sequence[str] | None = None,
    device: str | None = None,
) -> Network:
    """Build `timm:NAME`, `hf:NAME`, `torchvision:NAME` or `file.py:function`.

    `weights` is a state dict that takes the place of the pretrained one. `classes` names the
    outputs in order: a list, a text with commas, or a file. The model goes to `device`, by default
    the one that NEUROSYM_DEVICE names, or else a GPU if there is one.
    """
    source, _, name = spec.partition(":")
    file, _, function = spec.rpartition(":")
    state = None if weights is None else read_weights(Path(weights))
    if source in _HUBS and name:
        if source == "hf" and Path(name).is_dir():
            spec = f"hf:{Path(name).absolute()}"
        network = _HUBS[source](name, state)
    elif file.endswith(".py") and function:
        spec = f"{Path(file).absolute()}:{function}"
        network = _from_file(Path(file).absolute(), function)
    else:
        raise InputError(
            f"{spec!r} names no model. Write timm:NAME, hf:NAME, torchvision:NAME or "
            "file.py:function."
        )
    if state is not None:
        _load_state(network.module, state, weights)
    network.module.eval()
    own, _ = network.placement()
    if (chosen := chosen_device(device, own)) != own:
        move(network.module, chosen)
    names = None if classes is None else _both_sides(read_class_names(classes))
    reference = {
        "spec": spec,
        "weights": weights and str(Path(weights).absolute()),
        "classes": names,
    }
    return replace(network, classes=names or network.classes, reference=reference)


def as_network(model: Any) -> Network:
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
    if hasattr(given, "convert_ids_to_tokens"):
        return Network(module, None, _class_names(module), tokenizer=given)
    if hasattr(given, "image_mean"):
        given = _processing(given)
    if given is not None:
        return Network(module, given, _class_names(module))
    return Network(module, classes=_class_names(module), **_preprocessing(module))


def read_weights(path: Path) -> State:
    """A state dict from safetensors or from `torch.save`. No code in the file is run."""
    if not path.is_file():
        raise InputError(f"The weights file {path} does not exist.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # A damaged pickle raises almost anything.
        raise InputError(
            f"{path} is not a plain state dict. Save `model.state_dict()`: a pickled model could "
            "run code, so it is never loaded."
        ) from error
    for key in "state_dict", "model_state_dict", "model":
        if isinstance(stored, Mapping) and isinstance(stored.get(key), Mapping):
            stored = stored[key]
    if not isinstance(stored, Mapping) or not all(isinstance(v, Tensor) for v in stored.values()):
        raise InputError(f"{path} does not hold a state dict of tensors.")
    return stored


def _unwrapped(state: State, module: nn.Module) -> State:
    """The state under the module's names, without the `module.` or `model.` of a wrapper."""
    first = next(iter(module.state_dict()), "")
    prefixes = [name.removesuffix(first) for name in state if name.endswith(f".{first}")]
    if first in state or not prefixes:
        return state
    prefix = min(prefixes, key=len)
    return {name.removeprefix(prefix): tensor for name, tensor in state.items()}


def _both_sides(names: tuple[str, ...]) -> tuple[str, ...]:
    """A single logit's name is that of its positive class."""
    return (f"not {names[0]}", *names) if len(names) == 1 else names


def _load_state(module: nn.Module, state: State, path: PathLike | None) -> None:
    try:
        missing, extra = module.load_state_dict(_unwrapped(state, module), strict=False)
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the model: {' '.join(str(error).split())}"
        ) from error
    if missing or extra:
        raise InputError(
            f"{path} does not fit the model. Missing: {listing(missing, 3) or 'nothing'}. "
            f"Not expected: {listing(extra, 3) or 'nothing'}."
        )


def extra(package: str, name: str = "models") -> Any:
    """Import an optional package, or say which extra brings it."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {package}. Install it, or install neurosym with its `{name}` extra."
        ) from error


def _last_linear(module: nn.Module) -> tuple[str, nn.Linear] | None:
    linear = [(name, part) for name, part in module.named_modules() if isinstance(part, nn.Linear)]
    return linear[-1] if linear else None


def _fit_head(module: nn.Module, state: State | None) -> None:
    """Give the last linear layer as many outputs as the fine-tuned weights have."""
    if state is not None and (last := _last_linear(module)):
        name, head = last
        outputs = len(_unwrapped(state, module).get(f"{name}.weight", head.weight))
        module.set_submodule(name, nn.Linear(head.in_features, outputs, head.bias is not None))


def _from_timm(name: str, state: State | None) -> Network:
    try:
        module = extra("timm").create_model(name, pretrained=state is None)
    except (RuntimeError, OSError) as error:
        raise InputError(f"timm cannot load {name!r}: {error}") from error
    _fit_head(module, state)
    return as_network(module)


def _from_hugging_face(name: str, state: State | None) -> Network:
    hub = extra("transformers")
    try:
        config = hub.AutoConfig.from_pretrained(name, trust_remote_code=False)
        seeing = type(config) in hub.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING
        kind = (
            hub.AutoModelForImageClassification
            if seeing
            else hub.AutoModelForSequenceClassification
        )
        module, found = kind.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Hugging Face cannot load {name!r}: {error}") from error
    if found["missing_keys"] and state is None:
        raise InputError(
            f"{name} is not a trained classifier: it has no weights for "
            f"{listing(sorted(found['missing_keys']), 3)}."
        )
    _fit_head(module, state)
    return as_network(module)


def _from_torchvision(name: str, state: State | None) -> Network:
    from torchvision import models

    name, _, version = name.partition(".")
    if name not in (known := models.list_models(models)):
        raise unknown("torchvision classifier", name, known)
    versions = models.get_model_weights(name).__members__
    if (chosen := versions.get(version.upper() or "DEFAULT")) is None:
        raise unknown(f"version of {name}", version, versions)
    try:
        module = models.get_model(name, weights=chosen if state is None else None)
    except OSError as error:
        raise InputError(f"torchvision cannot fetch {name}: {error}. Give --weights.") from error
    _fit_head(module, state)
    return as_network((module, chosen.transforms()))


_HUBS: dict[str, Callable[[str, State | None], Network]] = {
    "timm": _from_timm,
    "hf": _from_hugging_face,
    "torchvision": _from_torchvision,
}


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


def _processing(processor: Any) -> Transform:
    def transform(photo: Any) -> Tensor:
        tensor: Tensor = processor(photo, return_tensors="pt")["pixel_values"][0]
        return tensor

    return transform


def _family(module: nn.Module) -> tuple[str, Any]:
    """The library that a model, or the backbone inside it, comes from."""
    for part in module.modules():
        if hasattr(part, "pretrained_cfg"):
            return "timm", part
        if hasattr(part, "config") and hasattr(part, "main_input_name"):
            return "hf", part
    inside = (type(part).__module__ for part in module.modules())
    return "torchvision" if any(n.startswith("torchvision.models") for n in inside) else "", module


def _preprocessing(module: nn.Module) -> dict[str, Any]:
    for part in module.modules():
        own = getattr(part, "preprocessing", None)
        if isinstance(own, dict) and own.keys() == {"transform", "tokenizer"}:
            return own
    family, part = _family(module)
    if family == "timm":
        data = extra("timm.data")
        return {"transform": data.create_transform(**data.resolve_model_data_config(part))}
    if family == "torchvision":
        from torchvision.models import ResNet18_Weights

        sizes = (getattr(inner, "image_size", None) for inner in module.modules())
        side = next(filter(None, sizes), 299 if type(module).__name__ == "Inception3" else 224)
        standard = ResNet18_Weights.IMAGENET1K_V1.transforms
        return {"transform": standard(crop_size=side, resize_size=round(side * 256 / 224))}
    if family == "hf" and part.name_or_path:
        hub = extra("transformers")
        try:
            if part.main_input_name == "input_ids":
                return {"tokenizer": hub.AutoTokenizer.from_pretrained(part.name_or_path)}
            return {
                "transform": _processing(hub.AutoImageProcessor.from_pretrained(part.name_or_path))
            }
        except OSError as error:
            raise InputError(
                f"{part.name_or_path} has no preprocessing saved with it. Give (model, transform)."
            ) from error
    return {}


def _class_names(module: nn.Module) -> tuple[str, ...] | None:
    if isinstance(own := getattr(module, "classes", None), list | tuple):
        return None if list(own) == list(range(len(own))) else tuple(map(str, own))
    family, part = _family(module)
    outputs = last[1].out_features if (last := _last_linear(module)) else None
    if family == "hf":
        names = tuple(name for _, name in sorted(part.config.id2label.items()))
        return _both_sides(names) if len(names) == outputs and names[0] != "LABEL_0" else None
    if family == "timm" and len(stated := part.pretrained_cfg.get("label_names") or ()) == outputs:
        return tuple(stated)
    outputs = outputs or getattr(part, "num_classes", None)
    return imagenet_names() if family and outputs == 1000 else None
