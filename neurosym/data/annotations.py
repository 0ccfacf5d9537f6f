"""Which things each photo shows, from its COCO annotations or its masks."""

from __future__ import annotations

import numpy as np
import pandas as pd

from neurosym.core.progress import step
from neurosym.data.masks import Masks, load_masks
from neurosym.data.samples import Samples


def load_annotations(masks: Masks, samples: Samples) -> pd.DataFrame:
    """A column for each thing: 1, 0, or NaN for a photo that its source says nothing of."""
    sources = load_masks(masks, samples)
    place = {name: at for at, name in enumerate(dict.fromkeys(n for s in sources for n in s.names))}
    labels = np.full((len(samples), len(place)), np.nan, np.float32)
    with step("Reading the annotations", len(samples)) as advance:
        for at, row in enumerate(labels):
            for source in sources:
                if (shown := source.shown(at)) is not None:
                    own = [place[name] for name in source.names]
                    row[own] = np.fmax(row[own], [name in shown for name in source.names])
            advance(1)
    return pd.DataFrame(labels, columns=list(place))
