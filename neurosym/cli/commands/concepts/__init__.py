"""`neurosym concepts ...`: the layer-level methods."""

import typer

from neurosym.cli.commands.concepts import banks, looking, scores

group = typer.Typer(help="Learn, discover and test concepts in a layer.", no_args_is_help=True)
for module in banks, scores, looking:
    group.add_typer(module.app)

app = typer.Typer()
app.add_typer(group, name="concepts")
