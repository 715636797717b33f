"""Narrows the names that a misspelt one is compared with, which would otherwise be all of them."""

from bisect import bisect
from collections.abc import Iterable

FEW = 200
"""So many names are all compared."""
NEIGHBOURS = 8


class Spellings:
    """A slip leaves the start or the end of a name intact, so it sorts near it one way round."""

    def __init__(self, names: Iterable[object]) -> None:
        self._names = {*map(str, names)}
        self._orders = {
            step: sorted((name.lower()[::step], name) for name in self._names)
            for step in (1, -1)
            if len(self._names) > FEW
        }

    def near(self, word: object) -> set[str]:
        """Some names, among which is any that `word` is likely to be a misspelling of."""
        found: set[str] = set()
        for step, order in self._orders.items():
            at = bisect(order, (str(word).lower()[::step],))
            found.update(name for _, name in order[max(0, at - NEIGHBOURS) : at + NEIGHBOURS])
        return found or self._names
