"""The `neurosym` command: every module of `commands` adds its own."""

import os
import pkgutil
import sys
from importlib import import_module

import typer

from neurosym.cli import commands
from neurosym.core import progress
from neurosym.core.errors import NeurosymError


def build() -> typer.Typer:
    """Gather the commands. Their modules import what is slow only when a command runs."""
    app = typer.Typer(
        help="Explain a PyTorch model with logic rules over its concepts, and repair it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake is one message on stderr and exit status 2."""
    try:
        with progress.shown():
            build()(arguments, prog_name="neurosym")
    except (NeurosymError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def console() -> None:
    """The process's entry point. What compiled libraries print goes to stderr, clear of results."""
    sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding)
    os.dup2(2, 1)
    main()
