"""All the hardware of one folder: an encoder, a decoder or both, and how they are to be built."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ..golden.decoding import Decoding
from ..golden.spec import Spec
from .core import encoder_stages, stages_of
from .decoder.core import Decoder
from .image import Layout
from .items import BYTE_BEAT, ID_BEAT
from .limits import Limits
from .primitives import Export, contents_of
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
        stages = spec and encoder_stages(spec, limits, store, is_small=build.is_small)
        return cls(
            encoder=Row(stages, i=BYTE_BEAT, o=ID_BEAT) if stages else None,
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
        """The encoder's, and the decoder as one more."""
        own = stages_of(self.encoder) if self.encoder else {}
        return own | ({"decoder": self.decoder} if self.decoder else {})

    @cached_property
    def layout(self) -> Layout:
        return Layout(contents_of(*self.parts))

    def platform(self, name: str) -> Export:
        build = self.build
        return Export(name, self.layout.loaded, is_small=build.is_small, pauses=build.uses_axi)
