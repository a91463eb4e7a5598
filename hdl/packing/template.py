"""The template, as four short programs: for one text or a pair, with its ids or without."""

from dataclasses import dataclass

from amaranth.lib import data

from ...golden.spec import ID_BITS, Slot, Spec
from ..lib.structs import pack
from .store import Packer, Store
from .words import Constants, pack_constants

SEND_ID, PASS_HALF, SEND_END = range(3)


@dataclass(frozen=True, kw_only=True)
class PackedTemplate:
    program: Constants
    instruction: data.StructLayout
    starts: list[int]
    """Of each program, in the order of `template_variants`."""


def template_variants(spec: Spec) -> list[tuple[Slot, ...]]:
    """The slots for one text with the template's ids, then without, and then both for a pair."""
    return [
        spec.template.slots(pair=pair, with_ids=with_ids)
        for pair in (False, spec.pairs)
        for with_ids in (True, False)
    ]


def template_sizes(spec: Spec) -> list[int]:
    """How many ids each of `template_variants` adds."""
    return [sum(slot.id is not None for slot in slots) for slots in template_variants(spec)]


def _programs_1(store: Store, name: str, spec: Spec) -> PackedTemplate:
    instruction = store.fields(name, id=ID_BITS, type_id=1, action=2)
    words: list[int] = []
    starts = []
    for slots in template_variants(spec):
        starts.append(len(words))
        for id_, type_id in slots:
            action = PASS_HALF if id_ is None else SEND_ID
            words.append(pack(instruction, id=id_ or 0, type_id=type_id, action=action))
        words.append(pack(instruction, action=SEND_END))
    program = pack_constants(store, name, words, instruction.size)
    return PackedTemplate(program=program, instruction=instruction, starts=starts)


pack_template = Packer("programs", _programs_1)
