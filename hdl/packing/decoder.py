"""The token table: all texts in one string of bytes, and for each id where its own lies.

A text that is part of a longer one is stored as that part. What a token has only at the start of a
packet or only later, and a leading space, is its *lead*. Leads and flags come in few combinations,
called *manners*, so an entry holds just the number of one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from amaranth.lib import data
from numpy.typing import NDArray

from ...golden.decoder import piece_of
from ...golden.decoding import Decoding
from ...golden.errors import UnsupportedError
from ...golden.spec import ID_BITS
from ..lib.structs import pack
from .sparse import DenseTable, pack_dense
from .store import Packer, Store
from .words import NEAR, Constants, Words, external_latency, pack_constants, pack_words

MAX_MANNERS = 256
MAX_TOKEN_BYTES = 4096
LEAST_LOADED_STOPS = 4
SEARCHED = 32
"""Only texts up to this long are looked for inside others."""


class Manner(NamedTuple):
    known: bool = False
    special: bool = False
    is_byte: bool = False
    leaves_start: bool = False
    first_lead: bytes = b""
    later_lead: bytes = b""
    has_body: bool = False


@dataclass(frozen=True)
class _TokenTable:
    text: bytes
    starts: dict[bytes, int]
    """Where each body and each lead lies in `text`."""
    manners: list[Manner]
    entries: NDArray[np.int64]
    """Three rows: each id's manner, where its body starts, and its bytes after the first."""


def _token_table(rules: Decoding) -> _TokenTable:
    manners = {Manner(): 0}
    entries = [(0, b"")] * (max(rules.tokens) + 1)
    for id_ in sorted(rules.tokens):
        first = piece_of(rules, id_, first=True)
        later = piece_of(rules, id_, first=False) if rules.steps else first
        if first.is_byte != later.is_byte:
            raise UnsupportedError(f"a decoder for which the token {id_} is a byte only sometimes")
        if (size := max(len(first.data), len(later.data))) > MAX_TOKEN_BYTES:
            raise UnsupportedError(f"decoding a token of {size:,} bytes, over {MAX_TOKEN_BYTES:,},")
        body = _common_end(first.data, later.data)
        body = body[1:] if body.startswith(b" ") and len(body) > 1 else body
        own_leads = first.data.removesuffix(body), later.data.removesuffix(body)
        manner = Manner(
            True, id_ in rules.special, first.is_byte, first.leaves_start, *own_leads, bool(body)
        )
        entries[id_] = (manners.setdefault(manner, len(manners)), body)
    if len(manners) > MAX_MANNERS:
        raise UnsupportedError(f"a decoder that starts tokens in over {MAX_MANNERS} ways")
    leads = (lead for manner in manners for lead in (manner.first_lead, manner.later_lead))
    text, starts = _overlay([*(body for _, body in entries), *leads])
    rows = [(manner, starts[body], max(len(body) - 1, 0)) for manner, body in entries]
    return _TokenTable(text, starts, list(manners), np.array(rows).T)


def _common_end(first: bytes, second: bytes) -> bytes:
    while not second.endswith(first):
        first = first[1:]
    return first


@cache
def _parts_of(length: int) -> list[slice]:
    ends = ((start, min(start + SEARCHED, length)) for start in range(length))
    return [slice(start, end) for start, last in ends for end in range(start + 1, last + 1)]


def _overlay(texts: Iterable[bytes]) -> tuple[bytes, dict[bytes, int]]:
    unplaced = set(texts) - {b""}
    starts = {b"": 0}
    whole = bytearray()
    for text in sorted(sorted(unplaced), key=len, reverse=True):
        if text in unplaced:
            found = unplaced.intersection(map(text.__getitem__, _parts_of(len(text)))) | {text}
            for part in found:
                starts[part] = len(whole) + text.index(part)
            unplaced -= found
            whole += text
    return bytes(whole) or b"\0", starts


@dataclass(frozen=True, kw_only=True)
class PackedTexts:
    """A part of `text` is given by its `start`, and the bytes `more` that follow the first."""

    entries: DenseTable
    text: Words
    manners: dict[str, Constants]
    """For each field of `Manner`, its value in every manner."""
    entry: data.StructLayout
    """The part that is an id's body, and its `manner`."""
    lead: data.StructLayout
    """Whether it is `present`, and the part."""
    ids: int
    """The number of entries."""


def _texts_1(store: Store, name: str, rules: Decoding) -> PackedTexts:
    table = store.noted((name, "texts"), lambda: _token_table(rules))
    size = store.depth(f"{name}_text", len(table.text))
    latency = external_latency(store, f"{name}_text", 8 * size, NEAR, main=True)
    text = pack_words(
        store, f"{name}_text", table.text, width=8, depth=size, external_latency=latency
    )
    more_bits = store.bits(f"{name}_entries", "length", max(2, *map(len, table.starts)) - 1)

    def part(of: bytes) -> dict[str, int]:
        return {"start": table.starts[of], "more": max(len(of) - 1, 0)}

    last_manner = store.highest(f"{name}_manners", "number", len(table.manners) - 1, least=7)
    manners = table.manners + [Manner()] * (last_manner + 1 - len(table.manners))
    lead = store.fields(f"{name}_lead", present=1, start=text.key_bits, more=more_bits)
    columns = {}
    for flag in ("known", "special", "is_byte", "leaves_start", "has_body"):
        flags = [getattr(manner, flag) for manner in manners]
        columns[flag] = pack_constants(store, f"{name}_{flag}", flags, 1)
    for when in ("first_lead", "later_lead"):
        texts = [getattr(manner, when) for manner in manners]
        leads = [pack(lead, present=bool(one), **part(one)) for one in texts]
        columns[when] = pack_constants(store, f"{name}_{when}", leads, lead.size)

    entry = store.fields(
        f"{name}_entries", start=text.key_bits, more=more_bits, manner=last_manner.bit_length()
    )
    manner_of, start_of, more_of = table.entries
    words = pack(entry, manner=manner_of, start=start_of, more=more_of).tolist()
    ids = store.depth(f"{name}_entries", len(words))
    latency = external_latency(store, f"{name}_entries", ids * entry.size, NEAR)
    entries = pack_dense(
        store, f"{name}_entries", words, width=entry.size, depth=ids, external_latency=latency
    )
    return PackedTexts(entries=entries, text=text, manners=columns, entry=entry, lead=lead, ids=ids)


pack_texts = Packer("token texts", _texts_1)


def _stop_ids_1(store: Store, name: str, rules: Decoding) -> Constants:
    ids = sorted(rules.stop_ids)
    room = store.allow_for(this=len(ids), every=max(len(ids), LEAST_LOADED_STOPS))
    spare = store.count(name, "ids", room) - len(ids)
    return pack_constants(store, name, ids + ids[:1] * spare, ID_BITS)


pack_stop_ids = Packer("stop ids", _stop_ids_1)
"""Spare places repeat one of them."""
