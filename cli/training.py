"""The groups `sapwood train` and `sapwood eval`. Each model has its own module of commands."""

from typer import Typer

train = Typer(help="Make a model, in your own folder.", rich_markup_mode=None)
evaluate = Typer(help="Measure a model on unseen objects and seeds.", rich_markup_mode=None)
