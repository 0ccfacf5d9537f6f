"""Plant a shortcut, audit the network that learns it, and score the audit against the truth."""

from __future__ import annotations

import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from safetensors.torch import save_model
from torch import nn

from neurosym.concepts.detection import extract_facts
from neurosym.core import progress, run
from neurosym.core.arrays import Array
from neurosym.core.files import PathLike, write_text
from neurosym.data.scenes import BACKGROUNDS, HIDDEN_RULE, Scenes, draw_scenes
from neurosym.demo.model import TRAINING_BIAS, TRAINING_SCENES, train_model
from neurosym.network.capture import capture
from neurosym.pipeline.loop import audit
from neurosym.pipeline.result import Audit

AUDITED_SCENES, AUDITED_BIAS = 2500, 0.9
EXAMPLE_SCENES = 1200
FRESH_SCENES = 2000
_MODEL_FILE = '''"""Builds the demo's network; its weights are in model.safetensors."""

from neurosym.demo.model import TrainNet as build  # noqa: F401
'''


def demo(out: PathLike, seed: int = 0) -> Audit:
    """Train a small CNN on biased scenes, audit it, and write the run folder.

    The audit gets the trains' ontology, and is told neither the rule nor the shortcut.
    """
    run.check_destination(out)
    shortcut = BACKGROUNDS[seed % len(BACKGROUNDS)]
    seeds = [4 * seed + part for part in range(4)]
    with progress.step("Training a network on biased scenes"):
        biased = draw_scenes(TRAINING_SCENES, seeds[0], TRAINING_BIAS, shortcut=shortcut)
        model = train_model(biased, seed)
    audited = draw_scenes(AUDITED_SCENES, seeds[1], AUDITED_BIAS, shortcut=shortcut)
    examples = draw_scenes(EXAMPLE_SCENES, seeds[2], shortcut=None)

    data, concepts = (audited.tensor(), audited.labels), (examples.tensor(), examples.concepts)
    result = audit(model, data, concepts, kb="trains", names=False, seed=seed)
    assert isinstance(result, Audit)

    truth = _score(result, model, draw_scenes(FRESH_SCENES, seeds[3], shortcut=shortcut))
    reference = {"spec": f"{run.MODEL}:build", "weights": run.WEIGHTS, "classes": None}
    result = replace(result, extra={"model": reference, "data": run.DATA, "demo": truth})
    files: dict[str, run.Writer] = {
        run.MODEL: partial(write_text, text=_MODEL_FILE),
        run.WEIGHTS: lambda path: save_model(model, str(path)),
        run.DATA: partial(_write_scenes, audited),
    }
    result.save(out, files)
    return result


def _write_scenes(scenes: Scenes, path: Path) -> None:
    """The run keeps its data, so that every command works on it."""

    def encoded(pixels: Array) -> bytes:
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
        return file.getvalue()

    images = [{"bytes": encoded(pixels)} for pixels in scenes.images]
    pd.DataFrame({"image": images, "label": scenes.labels}).to_parquet(path)


def _score(result: Audit, model: nn.Module, fresh: Scenes) -> dict[str, Any]:
    """How the audit did, on unbiased scenes that it never saw."""
    inputs, diagnosis = fresh.tensor(), result.diagnosis

    def worst_group(network: nn.Module) -> float:
        right = (
            capture(network, inputs, title="Testing on fresh scenes").logits.argmax(1)
            == fresh.targets
        )
        return min(float(right[fresh.groups == group].mean()) for group in np.unique(fresh.groups))

    before = worst_group(model)
    theory = result.repaired_theory or result.theory
    agreement = (theory.predict(extract_facts(model, result.bank, inputs)) == fresh.labels).mean()
    return {
        "planted_shortcut": fresh.shortcut,
        "found_shortcut": diagnosis.shortcuts[0].concept if diagnosis.shortcuts else None,
        "hidden_rule": HIDDEN_RULE,
        "fresh_scenes": len(inputs),
        "worst_group_before": before,
        "worst_group_after": worst_group(diagnosis.repair.apply(model))
        if diagnosis.repair
        else before,
        "rule_agreement": float(agreement),
    }


def truth_text(truth: dict[str, Any]) -> str:
    """The score in words."""
    return (
        f"The planted shortcut was {truth['planted_shortcut']}; the audit named "
        f"{truth['found_shortcut'] or 'none'}.\n"
        f"On {truth['fresh_scenes']:,} fresh, unbiased scenes, "
        f"worst-group accuracy went from {truth['worst_group_before']:.0%} to "
        f"{truth['worst_group_after']:.0%}, and the rules agree with the hidden rule on "
        f"{truth['rule_agreement']:.1%}."
    )
