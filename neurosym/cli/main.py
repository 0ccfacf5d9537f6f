"""The `neurosym` command: every module of `commands` adds its own."""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from neurosym.cli import commands
from neurosym.core import progress
from neurosym.core.errors import NeurosymError

PANELS = ("Audit and repair", "Rules and explanations", "Methods", "Models")


class _Panels(TyperGroup):
    """Lists the commands in the order of `PANELS`. One that names no panel is a method."""

    def list_commands(self, ctx: Any) -> list[str]:
        commands: dict[str, Any] = dict(self.commands)
        for command in commands.values():
            if command.rich_help_panel not in PANELS:
                command.rich_help_panel = "Methods"
        return sorted(commands, key=lambda name: PANELS.index(commands[name].rich_help_panel))


def build() -> typer.Typer:
    """Gather the commands. Their modules import what is slow only when a command runs."""
    app = typer.Typer(
        cls=_Panels,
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
    sys.stdout = os.fdopen(
        os.dup(1), "w", buffering=1, encoding=sys.stdout.encoding, errors="backslashreplace"
    )
    os.dup2(2, 1)
    # The libraries' objects are never garbage, yet each full collection walks through them all.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
    main()
