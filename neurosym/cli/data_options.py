"""The options that every command with --data has, added in one place."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(kind: Any, text: str, panel: str, *names: str) -> Any:
    return Annotated[kind | None, typer.Option(*names, help=text, rich_help_panel=panel)]


_MANIFEST = "Reading a manifest"
_SELECTION = {
    "path_column": _option(str, "The column with the photos' paths or ids.", _MANIFEST),
    "text_column": _option(list[str], "The column with the texts; twice for a pair.", _MANIFEST),
    "label_column": _option(list[str], "The column with the labels; may be repeated.", _MANIFEST),
    "root": _option(Path, "The folder that has the photos.", _MANIFEST),
    "where": _option(list[str], "Keep these rows: 'split == 1'. May be repeated.", _MANIFEST),
    "ignore_columns": _option(
        list[str], "Leave a column out; may be repeated.", _MANIFEST, "--ignore-column"
    ),
}


def add_data_options(app: typer.Typer) -> None:
    """Give the options to each command that needs --data, or takes it in place of a run's."""
    for command in app.registered_commands:
        own = signature(command.callback).parameters if command.callback else {}
        if "data" in own and ("run" in own or own["data"].default is Parameter.empty):
            command.callback = _with_options(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            add_data_options(group.typer_instance)


def _with_options(command: Any) -> Callable[..., Any]:
    """With any of the options, the command gets samples as its `data`, and not a path."""
    own = signature(command, eval_str=True)
    added = {name: kind for name, kind in _SELECTION.items() if name not in own.parameters}

    @wraps(command)
    def run(**arguments: Any) -> Any:
        if stated := {name: value for name in added if (value := arguments.pop(name, None))}:
            arguments["data"] = _selected(arguments["data"], arguments.get("run"), stated)
        return command(**arguments)

    more = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in added.items()
    ]
    whole = own.replace(parameters=[*own.parameters.values(), *more])
    run.__signature__ = whole  # type: ignore[attr-defined]
    run.__annotations__ = {name: one.annotation for name, one in whole.parameters.items()}
    return run


def _selected(data: Any, run: Path | None, options: dict[str, Any]) -> Any:
    from neurosym.core.run import RunFolder
    from neurosym.data.samples import load_as_audited, load_data

    if run is not None:
        return load_as_audited(RunFolder.open(run).summary, data, **options)
    return load_data(data, **options)
