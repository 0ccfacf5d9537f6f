"""A figure for each concept method. Each function takes the method's result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from textwrap import fill
from typing import Any, ParamSpec

import numpy as np
import pandas as pd
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from neurosym.concepts.methods.neuron_ranking import NeuronRanking
from neurosym.concepts.methods.sweep import Sweep
from neurosym.core.arrays import Floats
from neurosym.core.bank import ConceptBank
from neurosym.core.errors import InputError
from neurosym.core.files import PathLike, replacing
from neurosym.core.stats import Interval

FORMATS = ".png", ".svg", ".pdf"
STRONG, FAINT = "#1d5aa8", "#b9bec7"
MOST_ROWS, MOST_PANELS = 40, 12
_STYLE: Any = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
P = ParamSpec("P")


def _styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @wraps(draw)
    def styled(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with rc_context(_STYLE):
            return draw(*args, **kwargs)

    return styled


def check_figure_path(path: PathLike) -> None:
    """Refuse a format that cannot be written, before the work is done."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"A figure's name ends in {', '.join(FORMATS)}; {path} does not.")


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure, whole or not at all."""
    check_figure_path(path)
    with replacing(path) as scratch, rc_context(_STYLE):
        figure.savefig(scratch, dpi=130)


def _panels(count: int, rows: int) -> tuple[Figure, list[Axes]]:
    across = min(count, 3)
    down = -(-count // across)
    figure = Figure((4.2 * across, down * (1.3 + 0.27 * min(rows, MOST_ROWS))))
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def _bars(axes: Axes, table: pd.DataFrame, names: str, values: str, label: str) -> None:
    """A bar for each row. It draws the columns `low`, `high`, `strong` and `mark` where given."""
    table = table.head(MOST_ROWS)
    places, value = np.arange(len(table)), table[values].to_numpy(float)
    errors = None
    if "low" in table:
        errors = np.nan_to_num([value - table["low"], table["high"] - value], posinf=0).clip(0)
    colours = np.where(table["strong"], STRONG, FAINT) if "strong" in table else STRONG
    axes.barh(places, value, 0.7, xerr=errors, color=colours, error_kw={"linewidth": 0.8})
    if "mark" in table:
        axes.plot(table["mark"], places, "D", color="#e08a1e", markersize=4, clip_on=False)
    axes.set_yticks(places, [str(name)[:40] for name in table[names]])
    axes.set_ylim(max(len(table), 1) - 0.4, -0.6)
    axes.set_xlabel(fill(label, 48))


def _one(table: pd.DataFrame, names: str, values: str, label: str) -> Figure:
    figure, (axes,) = _panels(1, len(table))
    _bars(axes, table, names, values, label)
    return figure


def _grouped(table: pd.DataFrame, by: list[str], values: str, label: str) -> Figure:
    groups = list(table.groupby(by, sort=False))[:MOST_PANELS]
    figure, panels = _panels(len(groups), max(len(part) for _, part in groups))
    for axes, (key, part) in zip(panels, groups, strict=True):
        _bars(axes, part, "concept", values, label)
        axes.set_title(" at ".join(map(str, key)))
    return figure


@_styled
def evidence_figure(bank: ConceptBank) -> Figure:
    """Each concept's readability and use, beside their random baselines."""
    figure, panels = _panels(2, len(bank))
    halves = (
        ("auc", "readable", "Held-out AUC. Diamond: the most that shuffled labels reach"),
        ("effect", "used", "Change in probability on removal. Diamond: the random directions' bar"),
    )
    missing = Interval(np.nan, np.nan, np.nan)
    for axes, (measure, verdict, label) in zip(panels, halves, strict=True):
        table = pd.DataFrame(
            {
                "concept": c.name,
                **vars({"auc": c.evidence.auc, **c.evidence.measures}.get(measure) or missing),
                "strong": bool(getattr(c.evidence, verdict)),
                "mark": c.evidence.measures.get(f"random_{measure}", missing).high,
            }
            for c in bank
        )
        _bars(axes, table, "concept", "value", label)
        axes.set_title(f"Blue: {verdict}")
    return figure


@_styled
def tcav_figure(table: pd.DataFrame) -> Figure:
    """Effects by class and layer, from `tcav` or `ace.ranking`."""
    by = [column for column in ("target", "layer") if column in table]
    label = "Effect on the logit. Blue: significant"
    return _grouped(table.assign(strong=table["significant"]), by, "effect", label)


@_styled
def sweep_figure(sweep: Sweep) -> Figure:
    """Each concept's AUC along the layers."""
    figure = Figure((6.5, 3.6))
    axes, layers = figure.add_subplot(), list(sweep.banks)
    table = sweep.table.pivot_table("auc", "layer", "concept").reindex(layers)
    lines = axes.plot(range(len(layers)), table.to_numpy(), marker="o", markersize=3)
    axes.axvline(layers.index(sweep.layer), color=FAINT, linewidth=8, zorder=0)
    axes.set_xticks(range(len(layers)), layers, rotation=25, ha="right")
    axes.set(ylabel="Held-out AUC", title=f"Recommended: {sweep.layer}")
    if len(lines) <= 10:
        figure.legend(lines, list(table.columns), loc="outside right upper", frameon=False)
    return figure


@_styled
def probe_figure(table: pd.DataFrame) -> Figure:
    """Each task's accuracy, beside its control's."""
    label = "Held-out accuracy. Diamond: the control task"
    return _one(table.assign(mark=table["control"]), "task", "accuracy", label)


@_styled
def ablation_figure(ranking: NeuronRanking) -> Figure:
    """Accuracy against the number of neurons, for each way to choose them."""
    figure = Figure((5.5, 3.4))
    axes, table = figure.add_subplot(), ranking.ablation
    labels = "only the top", "only random ones", "only the bottom", "all but the top"
    for column, label in zip(("top", "random", "bottom", "without_top"), labels, strict=True):
        axes.plot(table["neurons"], table[column], marker="o", markersize=3, label=label)
    axes.axhline(ranking.accuracy.value, color=FAINT, label="all", zorder=0)
    axes.set(xscale="log", xlabel="Neurons", ylabel="Held-out accuracy")
    axes.set_xticks(table["neurons"], list(map(str, table["neurons"])))
    axes.minorticks_off()
    figure.legend(loc="outside right upper", frameon=False)
    return figure


@_styled
def net2vec_figure(table: pd.DataFrame) -> Figure:
    """Each combination's IoU, beside the best filter's."""
    label = "Held-out IoU. Diamond: the best single filter"
    return _one(table.assign(mark=table["filter_iou"]), "concept", "iou", label)


@_styled
def basis_figure(table: pd.DataFrame) -> Figure:
    """Each class's weights, shared among concepts and the residual, which comes last."""
    residual = ~table.duplicated("target", keep="last")
    return _grouped(table.assign(strong=~residual), ["target"], "share", "Share of the weights")


@_styled
def shap_figure(table: pd.DataFrame) -> Figure:
    """Each concept's share of the completeness."""
    return _one(table, "concept", "shap", f"ConceptSHAP. Completeness: {table['shap'].sum():.0%}")


@_styled
def photo_figure(rows: Mapping[str, Sequence[Image.Image]]) -> Figure:
    """A labelled row of pictures for each key: nearest samples, patches or heat maps."""
    shown = list(rows.items())[:MOST_ROWS]
    across = max(1, *(len(photos) for _, photos in shown))
    shapes = [photo.height / photo.width for _, photos in shown for photo in photos]
    height = float(np.clip(np.median(shapes or [1]), 0.3, 1))
    figure = Figure((1.3 + 1.1 * across, 0.1 + 1.15 * height * len(shown)))
    grid = figure.subplots(len(shown), across + 1, squeeze=False)
    for (name, photos), (first, *cells) in zip(shown, grid, strict=True):
        first.text(0, 0.5, fill(name, 16), va="center", in_layout=False)
        for axes, photo in zip(cells, photos, strict=False):
            axes.imshow(np.asarray(photo))
        for axes in first, *cells:
            axes.set_axis_off()
    return figure


def overlays(photos: Sequence[Image.Image], heat: Floats) -> list[Image.Image]:
    """Pictures as the model sees them, tinted by their (samples, height, width) heat maps."""
    strength = (heat / max(float(heat.max()), 1e-12)).clip(0, 1)
    tints = colormaps["inferno"](strength, bytes=True)[..., :3]
    return [
        Image.blend(
            photo.convert("L").convert("RGB"), Image.fromarray(tint).resize(photo.size), 0.6
        )
        for photo, tint in zip(photos, tints, strict=True)
    ]
