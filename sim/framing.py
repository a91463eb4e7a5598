"""How packets become beats and beats become packets, on each bus and with each option.

Everything that drives or checks a core frames its beats here, but for the cocotb benches, which
are an independent check. A beat here has one *word*: a byte of text, or an id.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import starmap
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from amaranth.lib import data

from ..golden.decoder import Ids
from ..golden.document import Document
from ..golden.finish import MORE_WINDOWS
from ..golden.front import headers_of
from ..hdl.items import (
    BYTE_BEAT,
    BYTE_BEAT_OUT,
    ID_BEAT,
    ID_BEAT_IN,
    IN_USER,
    OPTIONS,
    OUT_USER,
    STATUS_BITS,
    id_beat,
    out_user,
)
from ..hdl.lib.structs import field_of, pack
from ..hdl.shell.in_band import ID_WORD
from .beats import CHUNK, Beats, as_numbers, new_beats
from .packets import Packet, Text

Given = TypeVar("Given")
Sent = TypeVar("Sent", bound=Packet | Text)

_shared_id = cache(int)
"""One object for all equal ids, so that a long packet takes little memory."""


def _with_user_fields(
    beat: data.StructLayout, user: data.StructLayout = OUT_USER
) -> data.StructLayout:
    """The same bits, with the fields of `m_axis_tuser` in its place."""
    members: dict[str, Any] = {}
    for name, shape in beat.members.items():
        members |= user.members if name == "user" else {name: shape}
    return data.StructLayout(members)


class Content(NamedTuple):
    """One packet out."""

    chunks: list[Beats]
    """A beat for each of its words."""
    status: int


class _Part(NamedTuple):
    """Words that follow each other in one packet. With none, it is one empty beat."""

    words: bytes
    user: int = 0
    last: bool = False


class Framing(ABC, Generic[Given, Sent]):
    """The two buses of a top module."""

    layout_in: data.StructLayout
    layout_out: data.StructLayout
    _ends_with_empty_beat = False
    _more = 0
    """The bit of a status that says that another packet of the same answer follows."""

    def __init__(self, *, in_band: bool = False) -> None:
        self.in_band = in_band
        self._word = np.dtype(f"<u{self.layout_in['data'].width // 8}")

    @abstractmethod
    def _packets_in(self, one: Given) -> Iterable[tuple[bytes, int]]:
        """The words of each packet, low byte first, and its options."""

    @abstractmethod
    def _content(self, output: Sent) -> Beats:
        """A beat for each word of `output`."""

    @abstractmethod
    def _output(self, content: Sequence[Beats], status: int) -> Sent:
        """The opposite."""

    def words_in(self, one: Given) -> list[tuple[list[int], int]]:
        """The words and the options of each of its packets."""
        packets = self._packets_in(one)
        return [(np.frombuffer(words, self._word).tolist(), options) for words, options in packets]

    def size_of(self, one: Given) -> int:
        """Its number of words."""
        return sum(len(words) for words, _ in self._packets_in(one)) // self._word.itemsize

    def beats_in(self, inputs: Iterable[Given]) -> Iterator[Beats]:
        """In chunks. One more column, `ends_beat`, says where a wide beat can take no more."""
        parts: list[_Part] = []
        size = 0
        for one in inputs:
            for part in (p for packet in self._packets_in(one) for p in self._parts(*packet)):
                parts.append(part)
                size += 1 + len(part.words)
                if size >= CHUNK:
                    yield self._beats_of(parts)
                    parts, size = [], 0
        if parts:
            yield self._beats_of(parts)

    def _parts(self, words: bytes, options: int) -> Iterator[_Part]:
        if self.in_band:
            yield _Part(options.to_bytes(self._word.itemsize, "little"))
        for start in range(0, len(words) or 1, CHUNK):
            user = 0 if start or self.in_band else options
            yield _Part(words[start : start + CHUNK], user, last=start + CHUNK >= len(words))

    def _beats_of(self, parts: Sequence[_Part]) -> Beats:
        filled = [part.words or bytes(self._word.itemsize) for part in parts]
        lengths = np.array([len(words) // self._word.itemsize for words in filled])
        ends = np.cumsum(lengths)
        beats = new_beats(
            data.StructLayout({**self.layout_in.members, "ends_beat": 1}),
            ends[-1],
            data=np.frombuffer(b"".join(filled), dtype=self._word),
            keep=np.repeat([bool(part.words) for part in parts], lengths),
        )
        beats["user"][ends - lengths] = [part.user for part in parts]
        beats["last"][ends - 1] = [part.last for part in parts]
        beats["ends_beat"][ends - 1] = 1
        return beats

    def beats_out(self, output: Sent) -> Beats:
        """What the core should send."""
        beats, status = self._content(output), output.status
        if self.in_band:
            words = np.append(self._to_band(beats), status)
            beats = new_beats(self.layout_out, len(words), data=words, keep=1)
        else:
            if self._ends_with_empty_beat or not len(beats):
                beats = np.append(beats, new_beats(self.layout_out, 1))
            beats["status"][-1] = status
        beats["last"][-1] = 1
        return beats

    def _to_band(self, beats: Beats) -> Any:
        return words_in_band(beats)

    def _from_band(self, content: list[Beats]) -> list[Beats]:
        return list(map(out_of_band, content))

    def outputs(self, chunks: Iterable[Beats]) -> Iterator[Sent]:
        """The answers in what the core sent. One that has not ended is left out."""
        return starmap(self._output, self.contents(chunks))

    def contents(self, chunks: Iterable[Beats]) -> Iterator[Content]:
        """The same in less memory, packet by packet."""
        begun: list[Beats] = []
        for beats in chunks:
            is_last, is_content = beats["last"] == 1, beats["keep"] == 1
            if self.in_band:
                is_content &= ~is_last
            content = beats[is_content]
            start = 0
            ends = np.cumsum(is_content)[is_last]
            for end, status in zip(ends.tolist(), self._statuses(beats).tolist(), strict=True):
                whole = [*begun, content[start:end]]
                yield Content(self._from_band(whole) if self.in_band else whole, status)
                begun, start = [], end
            begun.append(content[start:])

    def _statuses(self, beats: Beats) -> Any:
        ends = beats[beats["last"] == 1]
        return np.minimum(ends["data"], (1 << STATUS_BITS) - 1) if self.in_band else ends["status"]

    def count_answers(self, chunks: Iterable[Beats]) -> int:
        return sum(int((self._statuses(beats) & self._more == 0).sum()) for beats in chunks)


def words_in_band(beats: Beats) -> Any:
    """Ids with their flags above them. Bytes have no flags."""
    flags = {name: beats[name].astype(np.uint32) for name in ("type_id", "padding")}
    return pack(ID_WORD, id=beats["data"], **flags)


def out_of_band(beats: Beats) -> Beats:
    """The opposite."""
    words, moved = beats["data"].astype(np.uint32), beats.copy()
    for column, name in (("data", "id"), ("type_id", "type_id"), ("padding", "padding")):
        moved[column] = field_of(ID_WORD, name, words)
    return moved


def options_of(document: Document) -> list[int]:
    """The `tuser` of each of a document's packets."""
    if document.messages:
        return [pack(IN_USER, header=header) for header in headers_of(document)]
    bits = pack(OPTIONS, plain_text=document.plain_text, no_template=not document.template)
    return [bits] if document.pair is None else [bits | pack(OPTIONS, pair=1), bits]


class EncoderFraming(Framing[Document, Packet]):
    layout_in, layout_out = BYTE_BEAT, _with_user_fields(ID_BEAT)

    def __init__(
        self, *, in_band: bool = False, offsets: bool = False, windows: bool = False
    ) -> None:
        super().__init__(in_band=in_band)
        self.layout_out = _with_user_fields(id_beat(offsets=offsets), out_user(offsets=offsets))
        self.has_offsets, self.has_windows = offsets, windows
        self.has_word_starts = offsets and not in_band
        self._more = MORE_WINDOWS if windows else 0

    def _packets_in(self, one: Document) -> Iterable[tuple[bytes, int]]:
        return zip(one.halves, options_of(one), strict=True)

    def _content(self, output: Packet) -> Beats:
        beats = new_beats(
            self.layout_out,
            len(output.ids),
            data=output.ids,
            keep=1,
            type_id=output.type_ids,
            padding=[not attended for attended in output.attention_mask],
        )
        if output.offsets:
            beats["start"], beats["end"] = np.array(output.offsets).T
            beats["starts_word"] = output.word_starts or 0
        return beats

    def _output(self, content: Sequence[Beats], status: int) -> Packet:
        def column(name: str) -> Iterator[Any]:
            return (value for beats in content for value in beats[name].tolist())

        ids, mask = list(map(_shared_id, column("data"))), [1 - bit for bit in column("padding")]
        packet = Packet(ids, status, list(column("type_id")), mask)
        if not self.has_offsets:
            return packet
        words = list(map(bool, column("starts_word"))) if self.has_word_starts else None
        return packet.with_offsets(list(zip(column("start"), column("end"), strict=True)), words)

    def beats_out(self, output: Packet) -> Beats:
        return np.concatenate(list(map(super().beats_out, output.packets)))

    def outputs(self, chunks: Iterable[Beats]) -> Iterator[Packet]:
        for answer in self.answers(chunks):
            packets = list(starmap(self._output, answer))
            yield Packet.of_windows(packets) if self.has_windows else packets[0]

    def answers(self, chunks: Iterable[Beats]) -> Iterator[list[Content]]:
        """The packets of each document."""
        answer = []
        for content in self.contents(chunks):
            answer.append(content)
            if not content.status & self._more:
                yield answer
                answer = []

    def _to_band(self, beats: Beats) -> Any:
        offsets = [beats["start"], beats["end"]] if self.has_offsets else []
        return np.stack([words_in_band(beats), *offsets], axis=1).ravel()

    def _from_band(self, content: list[Beats]) -> list[Beats]:
        if not self.has_offsets:
            return super()._from_band(content)
        words = np.concatenate(content)
        beats = out_of_band(words[: len(words) - len(words) % 3 : 3])
        for place, name in enumerate(("start", "end"), 1):
            beats[name] = words["data"][place::3][: len(beats)]
        return [beats]


class DecoderFraming(Framing[Ids, Text]):
    layout_in, layout_out = ID_BEAT_IN, _with_user_fields(BYTE_BEAT_OUT)
    _ends_with_empty_beat = True

    def _packets_in(self, one: Ids) -> Iterable[tuple[bytes, int]]:
        return [(np.array(one.ids, dtype="<u4").tobytes(), int(one.keep_special))]

    def _content(self, output: Text) -> Beats:
        text = np.frombuffer(output.text.encode(), dtype=np.uint8)
        return new_beats(self.layout_out, len(text), data=text, keep=1)

    def _output(self, content: Sequence[Beats], status: int) -> Text:
        text = b"".join(beats["data"].tobytes() for beats in content)
        return Text(text.decode(errors="backslashreplace"), status)


def wide_beats(chunks: Iterable[Beats], layout: data.StructLayout) -> list[int]:
    """What `Framing.beats_in` gives, as full beats of `layout`, which may take several words."""
    width = layout["keep"].width
    word_bits = layout["data"].width // width
    beats = []
    for chunk in chunks:
        for part in np.split(chunk, np.flatnonzero(chunk["ends_beat"][:-1]) + 1):
            for words in np.split(part, range(width, len(part), width)):
                fields = {
                    "data": sum(w << n * word_bits for n, w in enumerate(words["data"].tolist())),
                    "keep": sum(keep << n for n, keep in enumerate(words["keep"].tolist())),
                    "last": int(words["last"][-1]),
                    "user": int(words["user"][0]),
                }
                beats.append(pack(layout, **fields))
    return beats


def wide_beats_out(beats: Beats, narrow: data.StructLayout, wide: data.StructLayout) -> list[int]:
    """What `Framing.beats_out` gives, as a bus of the layout `wide` has it."""
    width, word_bits = wide["keep"].width, narrow["data"].width
    user_at = narrow["status"].offset
    user_bits = (narrow.size - user_at) * (wide["user"].width > narrow.size - user_at)
    numbers = []
    for packet in np.split(beats, np.flatnonzero(beats["last"][:-1]) + 1):
        for words in np.split(packet, range(width, len(packet), width)):
            users = [row >> user_at for row in as_numbers(words, narrow)]
            flags = (
                user >> STATUS_BITS << STATUS_BITS + n * user_bits for n, user in enumerate(users)
            )
            fields = {
                "data": sum(w << n * word_bits for n, w in enumerate(words["data"].tolist())),
                "keep": sum(keep << n for n, keep in enumerate(words["keep"].tolist())),
                "last": int(words["last"][-1]),
                "user": sum(flags) | int(words["status"][-1]),
            }
            numbers.append(pack(wide, **fields))
    return numbers
