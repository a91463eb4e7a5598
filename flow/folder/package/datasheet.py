"""The datasheet of one core, in Markdown. Of the vocabulary it has numbers, and a chat's texts."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import groupby

from ...constraints.targets import TARGETS
from ...golden.bounds import most_ids
from ...golden.spec import Spec
from ...hdl.chat.wrapper import CLOCKS_A_MESSAGE
from ...hdl.config import LIMITS
from ...hdl.cuts.safe import safe_seams
from ...hdl.hardware import Elaboration
from ...hdl.packing.seams import LETTERS, SPACE, seams_of
from ...hdl.packing.template import template_sizes
from ...hdl.shell.flash import verifying_clocks
from ...hdl.shell.ports import ports_of, top_ports
from ...hdl.shell.registers import REGISTERS
from ...sources.source import Source
from ..inspection import Inspection
from . import package_templates
from .chat_sheet import chat_facts
from .sizes import most_bytes
from .time_bound import time_bound


def datasheet(core: Elaboration, source: Source, inspection: Inspection) -> str:
    hardware, spec = core.hardware, source.spec
    build, encoder = hardware.build, hardware.cores.get("encoder")
    known = seams_of(has_word_cache=bool(build.word_cache))
    seams = safe_seams(spec, known) if build.has_lanes else []
    return package_templates.render(
        "datasheet.md",
        name=core.platform.name,
        tops=core.tops,
        ports={top.name: ports_of(top_ports(top.module)) for top in core.tops},
        hardware=hardware,
        build=build,
        spec=spec,
        decoding=source.decoding,
        reference=source.reference,
        vocabulary_id=source.vocabulary_id,
        inspection=inspection,
        limits=[(LIMITS[limit], value) for limit, value in hardware.limits.items()],
        registers=REGISTERS,
        verifying_clocks=verifying_clocks(inspection.image_bytes),
        overlapping=[part.name for part in TARGETS if part.bitstream_bytes > build.flash_offset],
        chat=chat_facts(spec, spec.chat) if spec.chat and encoder else None,
        clocks_a_message=CLOCKS_A_MESSAGE,
        stop_ids=_as_ranges(spec.stop_ids),
        seams=seams,
        cuts_at_spaces=any((seam.before, seam.after) == (LETTERS, SPACE) for seam in seams),
        special_ids=_as_ranges(token.id for token in spec.added_tokens if token.special),
        other_added_ids=_as_ranges(token.id for token in spec.added_tokens if not token.special),
        skipped_ids=_as_ranges(source.decoding.special) if source.decoding else None,
        bound=time_bound(spec, hardware.limits, encoder.latency, in_band=build.in_band)
        if encoder and build.is_steady and not (build.windows or build.word_cache)
        else None,
        most_ids=_most_ids(spec) if encoder else None,
        most_bytes=most_bytes(source.decoding) if source.decoding else None,
    )


def _as_ranges(ids: Iterable[int]) -> str:
    """As in "0 to 3, 100"."""
    runs = groupby(enumerate(sorted(set(ids))), lambda entry: entry[1] - entry[0])
    ends = ([id_ for _, id_ in run] for _, run in runs)
    return ", ".join(f"{a[0]} to {a[-1]}" if len(a) > 1 else str(a[0]) for a in ends) or "none"


def _most_ids(spec: Spec) -> dict[str, str]:
    """Formulas in n, the bytes of a document: for `valid` UTF-8, and for `any`."""
    bound = most_ids(spec)
    more = bound.more * (2 if spec.pairs else 1) + max(template_sizes(spec))

    def formula(rate: Fraction) -> str:
        factor = f"{float(rate) + 0.004:.2f}".rstrip("0").rstrip(".")
        term = "n" if rate == 1 else f"{factor} n"
        return f"{term} + {more}" if more else term

    return {"valid": formula(bound.valid_rate), "any": formula(bound.rate)}
