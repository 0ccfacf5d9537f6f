"""A concept bottleneck's accuracy and its leakage controls, in words."""

from neurosym.display.figures import Summary, share_text

_TITLES = {
    "model": "this model",
    "without_residual": "without its residual",
    "rounded": "its concepts made Boolean",
    "boolean": "a head trained on Boolean concepts",
    "random": "as many random directions",
    "unrelated": "as many unrelated words",
    "probe": "a linear probe, with no bottleneck",
}


def evaluation_text(found: Summary) -> str:
    """A line for the model and for each control."""
    metric, samples, concepts = (found[key] for key in ("metric", "samples", "concepts"))
    spec = ".1%" if metric == "accuracy" else ".3g"
    lines = [f"{metric.capitalize()} on {samples:,} samples, {concepts} concepts"]
    lines += [
        f"  {title:<36}{share_text(found[name], spec)}"
        for name, title in _TITLES.items()
        if found[name]
    ]
    lines.append(f"Leakage, the cost of Boolean concepts: {found['leakage']:{spec}}")
    if found["concept_auc"] is not None:
        lines.append(f"Mean concept AUC: {found['concept_auc']:.3f}")
    return "\n".join(lines)
