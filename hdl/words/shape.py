"""The sizes of a cache, and what its parts send each other."""

import random
from dataclasses import dataclass

from amaranth import Cat, Value
from amaranth.lib import data

from ..items import OPTIONS, STATUS_BITS

WAYS = 2
"""A word may lie in one row of each way."""
NO_BYTE, IN_ITS_PLACE = 0xFF, 0xFE
"""The first fills a word's empty places, so in text it becomes the second. UTF-8 has neither."""
LEAST_ID_BITS = 2
"""In an entry, a count may stand in the place of an id."""
SMALL_ID_BITS = 16
"""A vocabulary with more ids than that has longer tokens too, and gets larger entries."""
ROW_BITS_A_KEY_BIT = 3
LARGE_CACHE = 8192
"""From so many entries on, deeper queues are worth their block RAM: it fills sooner."""

EVENTS = ("hit", "absent", "too_long", "kept", "unfit")
"""What `tokrtl stalls` counts. The first three are of all words, the others of those to be kept."""


@dataclass(frozen=True)
class CacheShape:
    entries: int
    id_bits: int

    @property
    def turns(self) -> int:
        """So many may wait: enough for all words that come while a miss goes through the lane."""
        return 1024 if self.entries >= LARGE_CACHE else 512

    @property
    def places(self) -> int:
        """So many words that are to be kept may be in the lane."""
        return 256 if self.entries >= LARGE_CACHE else 32

    @property
    def word_bytes(self) -> int:
        """Of the longest word that it holds."""
        return 12 if self.id_bits <= SMALL_ID_BITS else 16

    @property
    def word_ids(self) -> int:
        """The most ids of such a word."""
        return 3 if self.id_bits <= SMALL_ID_BITS else 4

    @property
    def row_bits(self) -> int:
        return (self.entries // WAYS - 1).bit_length()

    @property
    def text(self) -> data.ArrayLayout:
        """A word's bytes lie at the end, behind `NO_BYTE`."""
        return data.ArrayLayout(8, self.word_bytes)

    @property
    def word(self) -> data.StructLayout:
        """A word, or a part of one that `is_whole` is not said of; or else the chunk `ends`.

        `follows_space`: the cut before it has dropped one. `goes_on`: more of this word follows.
        """
        flags = dict.fromkeys(("is_whole", "goes_on", "follows_space", "ends"), 1)
        return data.StructLayout({"text": self.text, **flags, "options": OPTIONS})

    @property
    def miss(self) -> data.StructLayout:
        """For a lane: first, whether its open document `ends_earlier`; then any `text`.

        That has a space before it if it `has_space`, and ends its document if it `is_alone`.
        """
        flags = ("ends_earlier", "has_text", "has_space", "is_alone", "plain_text")
        return data.StructLayout({"text": self.text, **dict.fromkeys(flags, 1)})

    @property
    def ids(self) -> data.StructLayout:
        """The first `count` of the `values`."""
        values = data.ArrayLayout(self.id_bits, self.word_ids)
        return data.StructLayout({"values": values, "count": range(self.word_ids + 1)})

    @property
    def bunch(self) -> data.StructLayout:
        """Some `ids`. If their document `ends`, it has its `status`."""
        return data.StructLayout(
            {"ids": self.ids, "ends": 1, "status": STATUS_BITS, "options": OPTIONS}
        )

    def turn(self, lanes: int) -> data.StructLayout:
        """What comes next in a chunk's answer: a hit's `ids`, a document of a lane, or the end.

        `from_lane` has a bit for each of `lanes`. If that lane's document `is_kept`, it is one
        word, for which a `place` has been noted.
        """
        fields = {"ids": self.ids, "from_lane": lanes, "is_kept": 1, "ends": 1}
        return data.StructLayout({**fields, "options": OPTIONS})

    @property
    def place(self) -> data.StructLayout:
        """The `row` and the `check` together give back the whole key."""
        check_bits = self.text.size + 1 - self.row_bits
        return data.StructLayout({"way": range(WAYS), "row": self.row_bits, "check": check_bits})

    @property
    def entry(self) -> data.StructLayout:
        """One with no ids is empty."""
        return data.StructLayout({"check": self.place["check"].width, "ids": self.ids})

    @property
    def question(self) -> data.StructLayout:
        return data.StructLayout({"asks": 1, "rows": data.ArrayLayout(self.row_bits, WAYS)})

    @property
    def answer(self) -> data.StructLayout:
        """The entry of a way counts only if it `is_sound`."""
        return data.StructLayout({"entries": data.ArrayLayout(self.entry, WAYS), "is_sound": WAYS})

    @property
    def offer(self) -> data.StructLayout:
        """A new entry, which the memory may pass over."""
        return data.StructLayout({"valid": 1, "place": self.place, "ids": self.ids})

    def check_of(self, word: data.View) -> Value:
        key, own = _key_of(word), self._in_row()
        return Cat(bit for n, bit in enumerate(key) if n not in own)

    def row_of(self, word: data.View, way: int) -> Value:
        """Each bit is a bit of the key that the check lacks, XOR some that it has."""
        key, own, rng = _key_of(word), self._in_row(), random.Random(way)
        taps = [[n] for n in own]
        for n in range(len(key)):
            if n not in own:
                for tapping in rng.sample(taps, min(ROW_BITS_A_KEY_BIT, (len(taps) + 1) // 2)):
                    tapping.append(n)
        return Cat(Cat(key[n] for n in tapping).xor() for tapping in taps)

    def _in_row(self) -> list[int]:
        """The bits of a key that vary the most: the low four of each of its last bytes."""
        last = self.word_bytes - 1
        return [8 * (last - n // 4) + n % 4 for n in range(self.row_bits)]


def _key_of(word: data.View) -> Value:
    """No other option changes a word's ids."""
    return Cat(word.text, word.options.plain_text)
