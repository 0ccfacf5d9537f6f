"""One module for each group of commands; each defines a Typer `app`."""
