"""The most that a core can send, for the datasheet and for the buffers of a host."""

import math
from typing import NamedTuple

from ...golden.bounds import most_ids
from ...golden.decoder import piece_of
from ...golden.decoding import Decoding
from ...golden.spec import Spec
from ...hdl.packing.template import template_sizes


class MostIds(NamedTuple):
    """A document has at most `a_byte` ids for each of its bytes, and `a_packet` for each packet.

    Truncation then leaves at most `longest`, unless that is 0. Padding makes them at least
    `shortest`, and a whole number of `multiple`.
    """

    a_byte: int
    a_packet: int
    longest: int
    shortest: int
    multiple: int


def most_ids_of(spec: Spec) -> MostIds:
    bound, fill = most_ids(spec), spec.padding
    rate = math.ceil(bound.rate)
    a_packet = bound.more + max(template_sizes(spec))
    if spec.chat:  # a message brings the template's texts and ids
        texts = ((*move.before, *move.after) for row in spec.chat.moves for move in row.values())
        a_packet += max(
            sum(1 + bound.more if isinstance(p, int) else rate * len(p.encode()) for p in parts)
            for parts in texts
        )
    return MostIds(
        a_byte=rate,
        a_packet=a_packet,
        longest=spec.truncation.max_length if spec.truncation else 0,
        shortest=fill.length if fill else 0,
        multiple=fill.multiple if fill else 1,
    )


def most_bytes(rules: Decoding) -> int:
    """That one id can give. A byte that is not ASCII may become the three of U+FFFD."""
    texts = (piece_of(rules, id_, first=f).data for id_ in rules.tokens for f in (False, True))
    return max(
        len(text) + 2 * sum(byte > 0x7F for byte in text) if len(text) > 1 else 3 for text in texts
    )
