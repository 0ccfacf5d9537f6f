"""Commands about the model itself and its cached activations."""

from typing import Annotated

import typer

from neurosym.cli import options
from neurosym.cli.options import emit

app = typer.Typer()


@app.command()
def layers(
    model: options.Model,
    data: options.Data,
    weights: options.Weights = None,
    json: options.Json = False,
) -> None:
    """List the layers that --layer takes, with their shapes on the first sample of the data."""
    import neurosym as ns

    table = ns.list_layers(ns.load_model(model, weights), data)
    shown = table.assign(default=table["default"].map({True: "default", False: ""}))
    emit(
        json,
        table.to_dict("records"),
        shown.to_string(index=False, header=["layer", "kind", "shape", ""]),
    )


@app.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete every cached activation.")] = False,
    json: options.Json = False,
) -> None:
    """Show where the activation cache is and how large, or clear it."""
    from neurosym.network import cache_files as cache

    if clear:
        cache.clear_cache()
    file, size, limit = cache.cache_file(), cache.cache_size(), cache.cache_limit()
    text = (
        f"{file}: {size / 1e6:,.0f} MB of {limit / 1e6:,.0f} MB ({cache.LIMIT_VARIABLE} sets that)."
    )
    emit(json, {"file": file, "bytes": size, "limit": limit}, text)
