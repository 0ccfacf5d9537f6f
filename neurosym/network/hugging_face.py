"""Hugging Face classifiers, checkpoints and PEFT adapters, by those libraries' own loaders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from neurosym.core.errors import InputError, listing
from neurosym.network.checkpoints import Checkpoint, State, check_fit
from neurosym.network.extras import extra
from neurosym.network.model import Network
from neurosym.network.preprocessing import described, saved_preprocessing
from neurosym.network.scores import SUPPORTED

_OTHER_KINDS = {"Segmentation": "a segmenter", "Detection": "a detector", "ForToken": "a tagger"}


def from_hugging_face(name: str, checkpoint: Checkpoint | None) -> Network:
    """An image or text classifier from the hub or a folder, which may hold a PEFT adapter."""
    hub = extra("transformers")
    with _loading(name):
        if checkpoint is None and hub.utils.find_adapter_config_file(name):
            return from_adapter(name)
        config = hub.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if checkpoint is None:
            module, missing = _pretrained(name, config)
            _check_trained(name, missing)
            return described(module)
        if (checkpoint.path.parent / "config.json").is_file():
            # A fine-tuned model's own has its class names and its `problem_type`.
            beside = hub.AutoConfig.from_pretrained(checkpoint.path.parent, trust_remote_code=False)
            config = beside if beside.model_type == config.model_type else config
        outline = _outline(config)
        state, notes = checkpoint.state_for(outline)
        _count_labels(outline, state)
        module = with_state(outline, state, checkpoint)
    return replace(described(module, saved_preprocessing(module, name)), notes=notes)


def from_adapter(name: str, base: str | None = None) -> Network:
    """The base model with the adapter merged into it, and the adapter's head."""
    hub, peft = extra("transformers"), extra("peft")
    with _loading(name):
        adapter = peft.PeftConfig.from_pretrained(name)
        base = base or adapter.base_model_name_or_path
        outline = _outline(hub.AutoConfig.from_pretrained(base, trust_remote_code=False))
        saved = peft.load_peft_weights(name, device="cpu")
        state = {key.removeprefix("base_model.model."): tensor for key, tensor in saved.items()}
        _count_labels(outline, state)
        module, missing = _pretrained(base, outline.config, ignore_mismatched_sizes=True)
        _check_trained(name, missing - state.keys())
        module = peft.PeftModel.from_pretrained(module, name, torch_device="cpu")
        module = module if adapter.is_prompt_learning else module.merge_and_unload()
    return described(module, saved_preprocessing(module, name, base))


def with_state(like: Any, state: State, checkpoint: Checkpoint) -> nn.Module:
    """A model of the same class. The library renames older keys, and ties tensors again."""
    dtype = next((t.dtype for t in state.values() if t.is_floating_point()), torch.float32)
    module, found = type(like).from_pretrained(
        None,
        config=like.config,
        state_dict=dict(state),
        dtype=dtype,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    if mismatched := sorted(key for key, *_ in found["mismatched_keys"]):
        raise InputError(
            f"{checkpoint.path} does not fit the model: size mismatch for {listing(mismatched, 3)}."
        )
    check_fit(checkpoint.path, sorted(found["missing_keys"]), sorted(found["unexpected_keys"]))
    loaded: nn.Module = module
    return loaded


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Hugging Face cannot load {name!r}: {error}") from error


def _auto_class(config: Any) -> Any:
    hub = extra("transformers")
    if type(config) in hub.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING:
        return hub.AutoModelForImageClassification
    return hub.AutoModelForSequenceClassification


def _outline(config: Any) -> Any:
    """The classifier with no memory behind its weights."""
    with torch.device("meta"):
        return _auto_class(config).from_config(config, trust_remote_code=False)


def _count_labels(outline: Any, state: State) -> None:
    """Set the number of labels to that of the weights' last linear layer."""
    *_, head = (name for name, part in outline.named_modules() if isinstance(part, nn.Linear))
    if (weight := state.get(f"{head}.weight")) is not None and len(
        weight
    ) != outline.config.num_labels:
        outline.config.problem_type, outline.config.num_labels = None, len(weight)


def _pretrained(name: str, config: Any, **options: Any) -> tuple[Any, set[str]]:
    """The model, and the weights that it got none for."""
    saved_as = "".join(config.architectures or ())
    if not options and (other := re.search("|".join(_OTHER_KINDS), saved_as)):
        raise InputError(f"{name} is {_OTHER_KINDS[other[0]]} ({saved_as}). {SUPPORTED}")
    module, found = _auto_class(config).from_pretrained(
        name, config=config, output_loading_info=True, trust_remote_code=False, **options
    )
    return module, {*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])}


def _check_trained(name: str, missing: set[str]) -> None:
    if missing:
        raise InputError(
            f"{name} is not a trained classifier: it has no weights for "
            f"{listing(sorted(missing), 3)}."
        )
