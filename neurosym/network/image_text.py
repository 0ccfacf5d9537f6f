"""An image-text model, such as SigLIP or CLIP: photos and texts as unit vectors in one space."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from neurosym.core.arrays import Floats
from neurosym.core.errors import InputError
from neurosym.core.progress import step
from neurosym.data.photos import as_photo
from neurosym.data.samples import load_inputs
from neurosym.network.cache import Cache, key
from neurosym.network.devices import chosen_device, move
from neurosym.network.extras import extra
from neurosym.network.linear_kernels import apply_linear, is_linear
from neurosym.network.model import evaluating
from neurosym.network.traced import to_numpy

DEFAULT_IMAGE_TEXT = "google/siglip-base-patch16-224"
_PHOTOS_AT_ONCE, _TEXTS_AT_ONCE = 8, 32
_CROP_SIDE = 160
"""Half the work of SigLIP's 224 pixels. At 128 it no longer knows a bird."""
_FIXED_LENGTH = ("siglip", "siglip2")
"""These read a text off its last position, so any other padding gives a wrong vector, silently."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImageText:
    """Two encoders into one space. Any pair of functions will do; see also `load_image_text`."""

    encode_images: Callable[[list[Image.Image]], Any]
    """From RGB photos to (photos, dimensions), of any length."""
    encode_texts: Callable[[list[str]], Any]
    scale: float = 100.0
    """The model's own factor from cosines to logits."""
    identity: bytes | None = None
    """Stands for the weights and the preprocessing in the cache. With None, nothing is cached."""
    encode_crops: Callable[[list[Image.Image]], Any] | None = None
    """A cheaper `encode_images` for small parts of photos, where the model has one."""

    def __repr__(self) -> str:
        return "<ImageText>"

    def embed_images(self, inputs: Any, crops: bool = False) -> Floats:
        """(photos, dimensions) of unit length, from any form of inputs. Cached by content."""
        samples, cheaper = load_inputs(inputs), self.encode_crops if crops else None
        identity = key(self.identity, _CROP_SIDE) if cheaper else self.identity

        def content(at: int) -> bytes:
            if (file := samples.file(at)) is not None and file.is_file():
                return key(identity, "file", file.read_bytes())
            photo = as_photo(samples[at])
            return key(identity, "pixels", photo.size, photo.tobytes())

        def encode(rows: Sequence[int]) -> Any:
            return (cheaper or self.encode_images)([as_photo(samples[at]) for at in rows])

        keys = [content(at) for at in range(len(samples))]
        return self._embed(
            f"Embedding {'crops' if crops else 'photos'}", keys, encode, _PHOTOS_AT_ONCE
        )

    def embed_texts(self, texts: Sequence[str]) -> Floats:
        """(texts, dimensions) of unit length. Cached by content."""
        if isinstance(texts, str) or not len(texts):
            raise InputError("Give a list of one or more texts to embed.")
        listed = [str(text) for text in texts]

        def encode(rows: Sequence[int]) -> Any:
            return self.encode_texts([listed[at] for at in rows])

        keys = [key(self.identity, "text", text) for text in listed]
        return self._embed("Embedding texts", keys, encode, _TEXTS_AT_ONCE)

    def _embed(
        self, title: str, keys: list[bytes], encode: Callable[[Sequence[int]], Any], size: int
    ) -> Floats:
        """Each batch is stored as it ends, so a long list resumes where it was stopped."""
        with Cache() as cache, step(title, len(set(keys))) as advance:
            vectors: dict[bytes, Floats] = {}
            if self.identity is not None:
                vectors = {name: found[0] for name in keys if (found := cache.get([name]))}
            advance(len(vectors))
            missing = list({k: at for at, k in enumerate(keys) if k not in vectors}.values())
            for start in range(0, len(missing), size):
                rows = missing[start : start + size]
                with torch.no_grad():
                    raw = torch.as_tensor(encode(rows)).float()
                unit = to_numpy(torch.nn.functional.normalize(raw, dim=1))
                fresh = {keys[at]: vector for at, vector in zip(rows, unit, strict=True)}
                vectors |= fresh
                if self.identity is not None:
                    cache.put(fresh)
                advance(len(rows))
        return np.stack([vectors[name] for name in keys])


def as_image_text(model: Any = None) -> ImageText:
    """From a Hugging Face name or folder, or (model, processor). None is SigLIP."""
    if isinstance(model, ImageText):
        return model
    if isinstance(model, tuple) and len(model) == 2:
        return _wrap(*model)
    if model is None or isinstance(model, str | os.PathLike):
        return load_image_text(str(model or DEFAULT_IMAGE_TEXT).removeprefix("hf:"))
    raise InputError(
        f"A {type(model).__name__} is not an image-text model. Give its Hugging Face name, or "
        "(model, processor)."
    )


@lru_cache(maxsize=1)
def load_image_text(
    name: str = DEFAULT_IMAGE_TEXT, device: str | None = None, dtype: torch.dtype | None = None
) -> ImageText:
    """Load a Hugging Face model, by default on the accelerator and in its fastest precision."""
    hub = extra("transformers")
    place = chosen_device(device)
    if name == DEFAULT_IMAGE_TEXT and not _is_downloaded(name):
        logger.warning("Downloading the image-text model %s (0.8 GB) from Hugging Face.", name)
    verbosity = hub.logging.get_verbosity()
    hub.logging.set_verbosity_error()  # SigLIP's own configuration draws warnings.
    try:
        processor = hub.AutoProcessor.from_pretrained(name, trust_remote_code=False)
        module = hub.AutoModel.from_pretrained(
            name, dtype=dtype or _fastest(place), trust_remote_code=False
        )
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"Hugging Face cannot load {name!r}; it has to be downloaded once.\n{error}"
        ) from error
    finally:
        hub.logging.set_verbosity(verbosity)
    move(module.eval(), place)
    for part in filter(is_linear, module.modules()):
        part.forward = apply_linear(part)
    return _wrap(module, processor)


def _is_downloaded(name: str) -> bool:
    found = extra("huggingface_hub").try_to_load_from_cache(name, "model.safetensors")
    return isinstance(found, str)


def _fastest(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; elsewhere it is emulated, and far slower."""
    if device.type == "cpu":
        native = torch.cpu._is_avx512_bf16_supported()
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def _wrap(module: Any, processor: Any) -> ImageText:
    if not (hasattr(module, "get_image_features") and hasattr(module, "get_text_features")):
        raise InputError(f"A {type(module).__name__} does not embed both photos and texts.")
    padding: dict[str, Any] = {"padding": True}
    if module.config.model_type in _FIXED_LENGTH:
        length = module.config.text_config.max_position_embeddings
        padding = {"padding": "max_length", "max_length": length}

    def pixels(photos: list[Image.Image], **options: Any) -> Any:
        batch = processor(images=photos, return_tensors="pt", **options)
        return batch.to(module.device, module.dtype)

    def tokens(texts: list[str]) -> Any:
        return processor(text=texts, truncation=True, return_tensors="pt", **padding)

    def encode_images(photos: list[Image.Image]) -> Tensor:
        with evaluating(module):
            vectors: Tensor = module.get_image_features(**pixels(photos)).pooler_output
        return vectors

    def encode_crops(photos: list[Image.Image]) -> Tensor:
        small = pixels(photos, size={"height": _CROP_SIDE, "width": _CROP_SIDE})
        with evaluating(module):
            seen = module.get_image_features(**small, interpolate_pos_encoding=True)
        vectors: Tensor = seen.pooler_output
        return vectors

    def encode_texts(texts: list[str]) -> Tensor:
        batch = tokens(texts).to(module.device)
        with evaluating(module):
            vectors: Tensor = module.get_text_features(**batch).pooler_output
        return vectors

    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(97, 61, 3), dtype="u1"))
    probes = *pixels([noise]).values(), *tokens(["A photo of 2 Zebras."]).values()
    weights = module.state_dict().values()
    identity = key(type(module).__name__, module.device.type, *weights, *probes)
    scale = float(module.logit_scale.detach().exp()) if hasattr(module, "logit_scale") else 100.0
    resizable = module.config.model_type == "siglip"
    return ImageText(
        encode_images, encode_texts, scale, identity, encode_crops if resizable else None
    )
