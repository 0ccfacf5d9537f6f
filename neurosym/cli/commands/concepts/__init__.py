"""`neurosym concepts ...`: the layer-level methods."""

import typer

from neurosym.cli.commands.concepts import banks, discovery, scores, views

group = typer.Typer(help="Learn, discover and test concepts in a layer.", no_args_is_help=True)
for module in banks, discovery, scores, views:
    group.add_typer(module.app)

app = typer.Typer()
app.add_typer(group, name="concepts")
