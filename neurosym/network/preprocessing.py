"""What a module's own library knows of it: its preprocessing, its class names and its task."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from PIL import Image
from torch import Tensor, nn

from neurosym.core.errors import InputError
from neurosym.network.classes import both_sides, imagenet_names
from neurosym.network.extras import extra
from neurosym.network.model import Network, Task

_PROBLEM_TYPES: dict[str | None, Task] = {
    "single_label_classification": "multiclass",
    "multi_label_classification": "multilabel",
    "regression": "regression",
}


@dataclass(frozen=True, eq=False)
class Processing:
    """A Hugging Face image processor as a transform."""

    processor: Any

    def __call__(self, photo: Image.Image) -> Tensor:
        tensor: Tensor = self.processor(photo, return_tensors="pt")["pixel_values"][0]
        return tensor


def described(module: nn.Module, given: Any = None) -> Network:
    """With the `given` transform, processor or tokenizer, or else with its library's own."""
    family, part = _family(module)
    stated = getattr(part.config, "problem_type", None) if family == "hf" else None
    network = Network(module, None, _class_names(module), task=_PROBLEM_TYPES.get(stated))
    if given is None:
        for inner in module.modules():
            own = getattr(inner, "preprocessing", None)
            if isinstance(own, dict) and own.keys() == {"transform", "tokenizer"}:
                return replace(network, **own)
        if family == "torchvision":
            given, note = _of_torchvision(part)
            network = replace(network, notes=(note,))
        elif family == "timm":
            given = _of_timm(part)
        elif family == "hf" and part.name_or_path:
            given = saved_preprocessing(part, part.name_or_path)
    if hasattr(given, "convert_ids_to_tokens"):
        return replace(network, tokenizer=given)
    return replace(network, transform=Processing(given) if hasattr(given, "image_mean") else given)


def saved_preprocessing(model: Any, *names: str) -> Any:
    """The tokenizer or image processor of the first of these folders or hub names that has one."""
    hub, text = extra("transformers"), model.main_input_name == "input_ids"
    for name in names:
        try:
            kind = hub.AutoTokenizer if text else hub.AutoImageProcessor
            found = kind.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = f" ({str(error).splitlines()[0]})"
            continue
        # Where the folder has no vocabulary, a tokenizer is made that knows no word.
        if not text or len(found) > len(found.all_special_ids):
            return found
        cause = ""
    raise InputError(
        f"{names[0]} has no preprocessing saved with it{cause}. Give (model, "
        f"{'tokenizer' if text else 'transform'})."
    )


def _family(module: nn.Module) -> tuple[str, Any]:
    """The library that a model, or the backbone inside it, comes from."""
    for part in module.modules():
        if hasattr(part, "config") and hasattr(part, "main_input_name"):
            return "hf", part
        if hasattr(part, "pretrained_cfg"):
            return "timm", part
    for part in module.modules():
        if type(part).__module__.startswith("torchvision.models"):
            return "torchvision", part
    return "", module


def _of_timm(model: nn.Module) -> Any:
    data = extra("timm.data")
    config = data.resolve_model_data_config(model)
    first = next((part for part in model.modules() if isinstance(part, nn.Conv2d)), None)
    if first is not None and first.in_channels == 1:  # As timm's own loader does for grey.
        config |= {key: (sum(config[key]) / len(config[key]),) for key in ("mean", "std")}
    return data.create_transform(**config)


def _of_torchvision(model: nn.Module) -> tuple[Any, str]:
    """The transform of the published weights that have as many parameters, but for the head."""
    from torchvision import models

    counted, with_imagenet_head = 0, set()
    for part in model.modules():
        if isinstance(part, nn.Linear):
            with_imagenet_head.add(counted + (part.in_features + 1) * 1000)
        counted += sum(weight.numel() for weight in part.parameters(recurse=False))
    fitting = [
        version
        for name in models.list_models(models)
        if models.get_model_builder(name).__module__ == type(model).__module__
        for version in models.get_model_weights(name)
        if version.meta["num_params"] in {counted, *with_imagenet_head}
    ]
    if fitting:
        transform = min(fitting, key=lambda version: version != type(version).DEFAULT).transforms()
    else:
        side = getattr(model, "image_size", 299 if isinstance(model, models.Inception3) else 224)
        standard = models.ResNet18_Weights.IMAGENET1K_V1.transforms
        transform = standard(crop_size=side, resize_size=round(side * 256 / 224))
    return transform, (
        f"Photos were resized to {transform.resize_size[0]}, cropped to {transform.crop_size[0]} "
        "and normalised, as torchvision does for this architecture. If the model was trained "
        "otherwise, give (model, transform)."
    )


def _class_names(module: nn.Module) -> tuple[str, ...] | None:
    if isinstance(own := getattr(module, "classes", None), list | tuple):
        return None if list(own) == list(range(len(own))) else both_sides(tuple(map(str, own)))
    family, part = _family(module)
    weighted = [c for c in module.modules() if isinstance(c, nn.Linear | nn.Conv2d)]
    last: Any = weighted[-1] if weighted else None
    outputs = getattr(last, "out_features", getattr(last, "out_channels", None))
    if family == "hf":
        names = tuple(name for _, name in sorted(part.config.id2label.items()))
        return both_sides(names) if len(names) == outputs and names[0] != "LABEL_0" else None
    if family == "timm" and len(stated := part.pretrained_cfg.get("label_names") or ()) == outputs:
        return tuple(stated)
    return imagenet_names() if family and outputs == 1000 else None
