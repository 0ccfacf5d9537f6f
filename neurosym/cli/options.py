"""Options that several commands share, and how results are printed."""

from pathlib import Path
from typing import Annotated

import typer

from neurosym.core.files import to_json

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder that an audit wrote.")]
Model = Annotated[
    str,
    typer.Option(
        help="timm:NAME, hf:NAME, torchvision:NAME or file.py:function. It runs on a GPU if there "
        "is one, or on the device that NEUROSYM_DEVICE names."
    ),
]
Weights = Annotated[Path | None, typer.Option(help="A state dict to load into the model.")]
Classes = Annotated[
    str | None, typer.Option(help="Class names in output order: a file, or a list with commas.")
]
Data = Annotated[Path, typer.Option(help="A folder with a subfolder a class, or a manifest table.")]
Layer = Annotated[
    str | None, typer.Option(help="A layer's name.", show_default="input of the last linear layer")
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the network on Ray Data: HOST:PORT, auto or local."),
]
Vocabulary = Annotated[
    Path | None,
    typer.Option(help="More terms to name concepts with: one a line, or lists by kind in a .toml."),
]
Knowledge = Annotated[
    list[Path] | None, typer.Option("--kb", help="A knowledge base in ASP; may be repeated.")
]


def emit(as_json: bool, result: object, text: str) -> None:
    """Print a command's result on stdout, for a program or for a person."""
    print(to_json(result, indent=2) if as_json else text)
