"""A collection that is made again each time that it is read, so that it takes no memory."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class Lazy(Collection[Item]):
    """It is read once at the start, to count it. So a fault in it shows before any long work."""

    def __init__(self, make: Callable[[], Iterator[Item]]) -> None:
        self._make = make
        self._count = sum(1 for _ in make())

    def __iter__(self) -> Iterator[Item]:
        return self._make()

    def __len__(self) -> int:
        return self._count

    def __contains__(self, item: object) -> bool:
        return any(item == own for own in self)
