"""All the hardware of one folder: an encoder, a decoder or both, and how they are to be built."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ..golden.decoding import Decoding
from ..golden.spec import Spec
from .convert import memories_of
from .core import encoder_of, stages_of
from .decoder.core import Decoder
from .image import Layout
from .lanes.lanes import Lanes
from .limits import Limits
from .primitives import Contents, Export, contents_of
from .shell.options import Build
from .stage import Row, Stage
from .store import ROM, LoadedStore


@dataclass(frozen=True, kw_only=True)
class Hardware:
    encoder: Row | None
    decoder: Stage | None
    build: Build
    pairs: bool
    sizes: dict[str, int]
    """Of the tables that are loaded, as `LoadedStore` notes them."""

    @classmethod
    def of(
        cls,
        spec: Spec | None,
        decoding: Decoding | None,
        limits: Limits,
        build: Build,
        sizes: dict[str, int] | None = None,
    ) -> Self:
        """With `sizes`, it has those of a core that exists."""
        loaded = LoadedStore(uses_axi=build.uses_axi, headroom=build.headroom, sizes=sizes)
        store = loaded if build.loads else ROM
        return cls(
            encoder=encoder_of(spec, limits, store, build) if spec else None,
            decoder=Decoder(decoding, limits, store) if decoding else None,
            build=build,
            pairs=bool(spec and spec.pairs),
            sizes=loaded.sizes,
        )

    @property
    def parts(self) -> list[Stage]:
        return [part for part in (self.encoder, self.decoder) if part]

    @property
    def stages(self) -> dict[str, Stage]:
        """The encoder's, or for lanes those of one; and the decoder as one more."""
        own = stages_of(self.encoder) if self.encoder else {}
        if self.lanes:
            del own["lanes"]
            own = {**self.lanes.stages, **own}
        return own | ({"decoder": self.decoder} if self.decoder else {})

    @property
    def lanes(self) -> Lanes | None:
        stage = stages_of(self.encoder).get("lanes") if self.encoder else None
        return stage if isinstance(stage, Lanes) else None

    @cached_property
    def layout(self) -> Layout:
        return Layout(contents_of(*self.parts))

    def working_memories(self) -> list[tuple[int, int]]:
        """The width and depth of every memory that is not a table."""
        platform = self.platform("core")
        shapes = [shape for part in self.parts for shape in memories_of(part, platform)]
        if self.lanes:
            shapes += memories_of(self.lanes.lane, platform.for_a_lane()) * self.lanes.count
        return shapes

    def copies_of(self, table: Contents) -> int:
        """Every two lanes share one."""
        is_shared = self.lanes and any(table is other for other in self.lanes.lane.contents)
        return -(-self.build.lanes // 2) if is_shared else 1

    def platform(self, name: str) -> Export:
        build = self.build
        return Export(name, self.layout.loaded, is_small=build.is_small, pauses=build.uses_axi)
