"""All the hardware of one folder: an encoder, a decoder or both, and how they are to be built."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..golden.decoding import Decoding
from ..golden.spec import Spec
from .config import FLASH_BYTES, Build, Limits
from .decoder.core import Detokenizer
from .fingerprint import fingerprint
from .lanes.lanes import LANES_A_COPY, Lanes
from .lib.links import Elaborated, elaborate, new_link
from .lib.platform import Platform
from .limits import with_defaults
from .packing.contents import Contents, contents_in
from .packing.image import ImageLayout, check_flash_room
from .packing.shaping import Blocks
from .packing.store import FlashStore, LoadedStore, Store
from .pipeline import Pipelines, encoder_sideband
from .shell.front import Side
from .shell.guard import Packeting
from .shell.ports import DECODER
from .shell.shell import Shell
from .stage import Row, Stage, stages_of
from .tables.outside import SharedRead
from .tables.ram import write_layout


class Hardware:
    """`record` says how loaded tables are laid out. With ROMs it is empty.

    ROMs are shaped for `blocks`, if there are any.
    """

    def __init__(
        self,
        spec: Spec,
        decoding: Decoding | None,
        limits: Limits,
        build: Build,
        blocks: Blocks | None = None,
    ) -> None:
        self._blocks = blocks
        loaded = LoadedStore(uses_axi=build.uses_axi, headroom=build.headroom)
        rom = Store(blocks, is_small=build.is_small)
        store = FlashStore() if build.uses_flash else loaded if build.loads else rom
        self._pipelines = Pipelines.of(spec, decoding, limits, build, store)
        encoder, decoder = self._pipelines.encoder, self._pipelines.decoder
        self.encoder = Row(encoder, sideband=encoder_sideband(spec, build)) if encoder else None
        self.decoder = decoder.build() if decoder else None
        self.build, self.spec, self.record = build, spec, loaded.record
        self.layout = self._pipelines.image_layout()
        self.record.order = [table.name for table in self.layout.tables] if build.loads else []
        if build.uses_flash:  # the stages' own tables are there too
            self.layout = ImageLayout(contents_in(*self.parts))
            check_flash_room(
                build.flash_offset, self.layout.size, FLASH_BYTES, "a core can address"
            )
        applying = {limit for part in self.parts for limit in part.limits}
        self.limits = {name: v for name, v in with_defaults(limits).items() if name in applying}
        """Those that apply to it."""

    @cached_property
    def core_id(self) -> int:
        """Hashes what decides whether an image fits: its layout, and what it cannot change."""
        parts = [self.layout.tables] if self.build.uses_flash else [self.record]
        return int.from_bytes(fingerprint(*parts, self._pipelines)[:4], "little")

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

    def platform(self, name: str) -> Platform:
        """That of the stages of the core `name`."""
        build, blocks, loaded = self.build, self._blocks, self.layout.loaded
        logic_bits = blocks.logic_bits if blocks else 0
        return Platform(
            name=name,
            is_small=build.is_small,
            reads_are_dear=build.uses_flash,
            has_lut_ram=blocks is None or blocks.has_lut_ram,
            logic_bits=math.inf if build.uses_flash else logic_bits,  # the others are in flash
            moving=new_link("moving", 1) if build.pauses else None,
            write=new_link("write", write_layout(loaded)) if loaded else None,
            loaded=tuple(table.name for table in loaded),
        )

    def elaborate(self, name: str) -> "Elaboration":
        """Each stage as a module of the core `name`."""
        platform = self.platform(name)
        tops = []
        if self.encoder:
            tops.append(_top(name, self.encoder, stages_of(self.encoder), platform))
        if self.decoder:
            tops.append(
                _top(f"{name}_decoder", self.decoder, {"detokenize": self.decoder}, platform)
            )
        return Elaboration(self, platform, tops)


class Top(NamedTuple):
    """A top module to be: the encoder or the decoder, and the module of each of its stages."""

    name: str
    core: Stage
    stages: dict[str, Elaborated]

    @property
    def decodes(self) -> bool:
        return isinstance(self.core, Detokenizer)


def _top(name: str, core: Stage, stages: Mapping[str, Stage], platform: Platform) -> Top:
    modules = {n: elaborate(stage, f"{platform.name}_{n}", platform) for n, stage in stages.items()}
    return Top(name, core, modules)


class Elaboration(NamedTuple):
    hardware: Hardware
    platform: Platform
    tops: list[Top]

    @property
    def top_modules(self) -> dict[str, dict[str, Top]]:
        """What each holds, by the prefix of its ports. With two `tops` there is one for both."""
        modules = {top.name: {"": top} for top in self.tops}
        if len(self.tops) > 1:
            modules[f"{self.platform.name}_both"] = dict(zip(("", DECODER), self.tops, strict=True))
        return modules

    def shell(self, module: str, vocabulary_id: int) -> Elaborated | None:
        """That of one of the `top_modules`, if its options need one."""
        hardware, spec = self.hardware, self.hardware.spec
        if not hardware.build.has_shell:
            return None
        packetings = {
            False: Packeting(
                spec.pairs, spec.chat is not None, has_windows=spec.stride is not None
            ),
            True: Packeting(may_stop=bool(spec.stop_ids)),
        }
        sides = [
            Side(prefix, top.core, packetings[top.decodes], top.decodes)
            for prefix, top in self.top_modules[module].items()
        ]
        shell = Shell(sides, hardware.build, hardware.layout, (hardware.core_id, vocabulary_id))
        # It is the shell that pauses the stages, and it goes on itself.
        return elaborate(shell, f"{module}_shell", replace(self.platform, moving=None))

    def copies_of(self, table: Contents) -> int:
        """Every two lanes have their own of what they read without an arbiter."""
        stages = (module for top in self.tops for module in top.stages.values())
        lanes = [lane for stage in stages for lane in stage.inner_modules]
        is_copied = lanes and any(table is read.table for read in lanes[0].parts(SharedRead))
        return -(-len(lanes) // LANES_A_COPY) if is_copied else 1

    def all_modules(self) -> list[Elaborated]:
        """Each stage once, and the shell around them all."""
        shell = self.shell(list(self.top_modules)[-1], vocabulary_id=0)
        stages = (module for top in self.tops for module in top.stages.values())
        return [*stages, *([shell] if shell else [])]
