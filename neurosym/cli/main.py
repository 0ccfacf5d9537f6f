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
from neurosym.cli.data_options import add_data_options
from neurosym.core import progress
from neurosym.core.errors import InputError, NeurosymError
from neurosym.core.running import fewer_collections

PANELS = {
    "Explain a model": (
        "audit",
        "audit-arrays",
        "explain",
        "prove",
        "query",
        "hypothesize",
        "suspects",
    ),
    "Induce rules": ("induce", "predict", "implications", "commonsense"),
    "Debug and repair": ("demo", "debug", "export", "check"),
    "Carry on from a run": ("update", "tables", "diff"),
}
"""The three uses come first. A command that is not listed here is one of the methods."""
_HELP = """Find the concepts that a PyTorch model uses, and reason about them in logic.

\b
Explain  neurosym audit --model MODEL --data DATA --out run
Induce   neurosym induce TABLE --target COLUMN
Debug    neurosym debug run

New here? `neurosym demo` finds and repairs a planted shortcut, with no download.
"""
_SOURCES = "--concepts", "--words", "--examples", "--vocabulary"
"""Users expect these to add up, so a second one must never silently replace the first."""


class _Commands(TyperGroup):
    """Lists the commands in the order of `PANELS`, and lets none drop one of its `_SOURCES`."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        chosen = getattr(command, "commands", {}).get(rest[0], command) if rest else command
        given = [argument.partition("=")[0] for argument in rest]
        for option in chosen.params if chosen else ():
            flag = option.opts[0]
            if flag in _SOURCES and not option.multiple and given.count(flag) > 1:
                raise InputError(f"This command takes {flag} once. Put them all in one.")
        return name, command, rest

    def list_commands(self, ctx: Any) -> list[str]:
        commands: dict[str, Any] = dict(self.commands)
        panel = {name: title for title, names in PANELS.items() for name in names}
        for name, command in commands.items():
            command.rich_help_panel = panel.get(name, "Single methods")
        return [name for name in {**panel, **commands} if name in commands]


def build() -> typer.Typer:
    """Gather the commands. Their modules import what is slow only when a command runs."""
    app = typer.Typer(
        cls=_Commands,
        help=_HELP,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    add_data_options(app)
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
    atexit.register(gc.freeze)  # The last collection would only delay the exit.
    with fewer_collections():
        main()
