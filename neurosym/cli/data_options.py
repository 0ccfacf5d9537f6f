"""The options that every command with --data has, added in one place."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from neurosym.core.running import running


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
_SPEED = "Speed"
_BATCH = {"batch_size": _option(int, "Samples in a batch. By default it suits the device.", _SPEED)}
_RUNNING = {
    **_BATCH,
    "workers": _option(int, "Processes that read ahead. By default up to one a core.", _SPEED),
    "precision": _option(str, "float32, or bfloat16 or float16 under autocast.", _SPEED),
}
_READING = "Reading the outputs"
_OUTPUTS = {
    "task": _option(str, "multiclass, multilabel or regression, if it is not evident.", _READING),
    "output": _option(str, "The one output of a multi-label model or regressor to read.", _READING),
    "cuts": _option(
        list[float], "Cut a regressor's output here; may be repeated.", _READING, "--cut"
    ),
}


def add_data_options(app: typer.Typer) -> None:
    """Give the options to each command that reads --data, a run's data, or examples."""
    for command in app.registered_commands:
        own = signature(command.callback).parameters if command.callback else {}
        if "data" in own and ("run" in own or own["data"].default is Parameter.empty):
            outputs = _OUTPUTS if "classes" in own and "run" not in own else {}
            command.callback = _with_options(command.callback, _SELECTION | _RUNNING | outputs)
        elif "inputs" in own or ("model" in own and own.keys() & {"concepts", "examples"}):
            command.callback = _with_options(command.callback, _RUNNING)
        elif "model" in own and "edits" in own:  # It patches a language model, and reads no data.
            command.callback = _with_options(command.callback, _BATCH)
    for group in app.registered_groups:
        if group.typer_instance:
            add_data_options(group.typer_instance)


def _with_options(command: Any, options: dict[str, Any]) -> Callable[..., Any]:
    """With any of the options, the command gets loaded samples or a loaded model, not a name."""
    own = signature(command, eval_str=True)
    added = {name: kind for name, kind in options.items() if name not in own.parameters}

    @wraps(command)
    def run(**arguments: Any) -> Any:
        given = {name: arguments.pop(name, None) for name in added}
        with running(*map(given.get, _RUNNING)):
            if stated := {name: given[name] for name in _SELECTION if given.get(name)}:
                arguments["data"] = _selected(arguments["data"], arguments.get("run"), stated)
            if stated := {name: given[name] for name in _OUTPUTS if given.get(name)}:
                arguments |= {"model": _loaded(arguments, stated), "weights": None, "classes": None}
            return command(**arguments)

    more = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in added.items()
    ]
    whole = own.replace(parameters=[*own.parameters.values(), *more])
    run.__signature__ = whole  # type: ignore[attr-defined]
    run.__annotations__ = {name: one.annotation for name, one in whole.parameters.items()}
    return run


def _loaded(arguments: dict[str, Any], stated: dict[str, Any]) -> Any:
    from neurosym.network.loading import load_model

    return load_model(arguments["model"], arguments["weights"], arguments["classes"], **stated)


def _selected(data: Any, run: Path | None, options: dict[str, Any]) -> Any:
    from neurosym.core.run import RunFolder
    from neurosym.data.samples import load_as_audited, load_data

    if run is not None:
        return load_as_audited(RunFolder.open(run).summary, data, **options)
    return load_data(data, **options)
