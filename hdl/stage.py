"""What every stage of a core has in common."""

from collections.abc import Sequence

from amaranth.lib import data, wiring

from .items import ITEM, stage_members
from .primitives import Contents


class Stage(wiring.Component):
    """A component with one stream in, `i`, and one out, `o`. `contents` lists the ROMs it reads."""

    def __init__(
        self, *, i: data.Layout = ITEM, o: data.Layout = ITEM, contents: Sequence[Contents] = ()
    ) -> None:
        self.contents = list(contents)
        super().__init__(stage_members(i, o))
