"""Update a stored run, and pay only for what changed."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurosym.core import run
from neurosym.core.files import PathLike
from neurosym.pipeline.loop import audit
from neurosym.pipeline.result import Audit


def audit_again(
    earlier: run.RunFolder,
    model: Any,
    data: Any,
    kb: Sequence[PathLike],
    conceptnet: PathLike | None,
    corrections: Sequence[str],
) -> Audit:
    """Update a run with its own concepts, and with further knowledge and corrections."""
    was = earlier.summary
    result = audit(
        model,
        data,
        was["examples"] if was["examples"] and Path(was["examples"]).exists() else None,
        bank=earlier.bank(),
        kb=[*earlier.knowledge(), *kb],
        conceptnet=conceptnet or was["conceptnet"],
        corrections=list(dict.fromkeys([*was["corrections"], *corrections])),
        keep_together=was["keep_together"],
        seed=was["seed"],
    )
    if earlier.file(run.MODEL) and (reference := result.seen.network.reference):
        # A model that the run keeps is named from inside it, so that the folder can move.
        inside = f"{earlier.path.absolute()}{os.sep}"
        paths = {k: v.removeprefix(inside) for k, v in reference.items() if isinstance(v, str)}
        result = replace(result, extra={"model": {**reference, **paths}})
    result.save(earlier.path)
    return result
