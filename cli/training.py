"""`sapwood train MODEL` and `sapwood eval MODEL`. Each model adds its commands in its own module."""

from typer import Typer

train = Typer(help="Make a model, in your own folder.", rich_markup_mode=None)
evaluate = Typer(help="Measure a model on unseen objects and seeds.", rich_markup_mode=None)
