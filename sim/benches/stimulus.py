"""Documents and packets of ids for the benches, made from a core's own vocabulary."""

import random
from string import ascii_letters

from ...golden.chat.reduce import WORDS, random_conversation
from ...golden.chat.rules import Message
from ...golden.decoder import Ids, piece_of
from ...golden.decoding import Decoding
from ...golden.document import Document
from ...golden.spec import Bpe, Spec, WordPiece
from ...hdl.config import Build
from ...hdl.models.bpe.layouts import POSITIONS
from ...hdl.shell.in_band import ID_FIELD_BITS

TEXTS = (
    "",
    "a",
    "Hello, world",
    "they're late,  we'll\r\nwait; I'D go'\n\n\nEnd  ",
    "žluťoučký 水 น้ำ 🧭 ٣٤ 2026",
    "",
)
TO_NORMALIZE = (
    " \u00b4İ\x00e\u0302\u0323ﬁ½\u200b ™\u0301 ",
    "\x01각\u1100\u1161\u11a8 a\U0001d16d\u034f\U0001d165\u0344",
)
INVALID = (b"\xff", b"a\xe2\x82", b"\xf0\x9f\xa7z\xed\xa0\x80\xc0\xaf\xf4\x90\x80\x80")
ESCAPES = (
    rb"a\"b\\\\c\/\b\f\n\r\t \u00e9\u6C34\ud83e\uDDED",
    rb"\q\u12 \udded\ud83e\ud83e\udded\ud83e\n\ud83ea\ud83e",
    b"a\\",
)
LIKE_CODES = (">>zz<< a", ">><<>><<", ">>> a <", "> ><<")
LONGEST_TO_TRUNCATE = 130
WORD_REPEATS = 40
CONVERSATIONS = 8


def documents_for(spec: Spec, seed: int, build: Build) -> list[Document]:
    """The last three are the long ones."""
    rng = random.Random(seed)
    texts = TEXTS + TO_NORMALIZE * bool(spec.normalizer)
    if spec.codes:
        texts += (*LIKE_CODES, *(f"{code} a" for code in list(spec.codes.ids)[:2]))
    texts += tuple(f"a{t.text}" for t in spec.added_tokens if t.id == spec.template.own_end)
    documents = [Document(text.encode()) for text in texts] + [Document(data) for data in INVALID]
    for tokens in (spec.raw_tokens, spec.normalized_tokens):
        for token in rng.sample(tokens, min(3, len(tokens))):
            data = f"a {token.text}{token.text} {token.text[:-1]}b{token.text}".encode()
            documents += [Document(data), Document(data, plain_text=True)]

    words = sorted(spec.token_bytes().values())
    for count in (2, 8, 30):
        documents.append(Document(b"".join(rng.choices(words, k=count)), template=count != 8))
    if spec.truncation and (most := spec.truncation.max_length) <= LONGEST_TO_TRUNCATE:
        documents += [Document(b"a " * most), Document(b"a " * most, template=False)]
        if spec.stride is not None:  # each is in three windows
            documents.append(Document(b"".join(rng.choices(words, k=2 * most - spec.stride))))
    if spec.pairs:
        halves = [document.data for document in documents]
        documents += [
            Document(first, template=template, pair=rng.choice([b"", *halves[-3:]]))
            for first in (b"", b"\xff", *halves[-2:])
            for template in (True, False)
        ]
    if spec.chat:
        documents += conversations_for(spec, rng, CONVERSATIONS)
    if spec.unescapes:
        documents = [*map(Document, ESCAPES), *documents]
    if build.has_lanes:  # enough to cut, and for two lanes
        documents.append(
            Document(b"cut it here" * (min(build.lane_bytes, Build().lane_bytes) // 30))
        )
    if build.word_cache:  # words that come again, some of them under the other option
        again = b" ".join([b"the cat", *rng.choices(words, k=3), b"\xff a, a\0 "]) * WORD_REPEATS
        documents += [Document(again), Document(again[:100], plain_text=True)]
    letter, edge = _long_run(spec, build, rng)
    return documents + [Document(letter * (edge + more) + b" x") for more in (-1, 0, 1)]


def conversations_for(spec: Spec, rng: random.Random, count: int) -> list[Document]:
    """In any order of roles. Some continue, and some spell the template's tokens and triggers."""
    assert spec.chat
    guarded = [token.text for token in spec.added_tokens if token.guarded]
    hostile = [*rng.sample(guarded, min(3, len(guarded))), *spec.chat.triggers]
    documents = []
    for number in range(count):
        given = random_conversation(rng, [*WORDS, *hostile] if number % 2 else WORDS)
        messages = tuple(Message(role, content.encode()) for role, content in given)
        documents.append(Document(b"", messages=messages, continues=number % 4 == 2))
    return documents


def _long_run(spec: Spec, build: Build, rng: random.Random) -> tuple[bytes, int]:
    """A letter, and a length at which the model changes what it does with a run of it."""
    model = spec.model
    if isinstance(model, WordPiece):
        return b"a", min(model.longest_word or POSITIONS, 2 * POSITIONS)
    doubled = [c for c in ascii_letters if isinstance(model, Bpe) and model.rank(c, c) is not None]
    return rng.choice(doubled or ["a"]).encode(), build.fragment_length


def random_packets(rules: Decoding, seed: int, count: int, *, in_band: bool = False) -> list[Ids]:
    """Ids of every sort: any token, parts of characters, blanks, special ones, and none at all."""
    rng = random.Random(seed)
    ids = sorted(rules.tokens)
    texts = {id_: piece_of(rules, id_, first=False).data for id_ in ids}
    bits = ID_FIELD_BITS if in_band else 32
    sorts = [
        ids,
        [id_ for id_ in ids if len(texts[id_]) <= 2 and not texts[id_].isascii()],
        [id_ for id_ in ids if not texts[id_].strip()],
        sorted(rules.special),
        [ids[-1] + 1, (1 << bits) - 1, *(ids[-1] | 1 << bit for bit in range(21, bits))],
    ]
    by_text = {text: id_ for id_, text in texts.items()}
    whole = [[by_text.get(bytes([byte]), ids[0]) for byte in c.encode()] for c in "é水🧭"]
    packets = [Ids([])]
    while len(packets) < count:
        chosen = [sort for sort in rng.choices(sorts, [4, 4, 2, 1, 1], k=3) if sort] or [ids]
        own: list[int] = []
        for _ in range(rng.randrange(12)):
            own += rng.choice(whole) if rng.random() < 0.2 else [rng.choice(rng.choice(chosen))]
        if rules.stop_ids and rng.random() < 0.5:
            own.insert(rng.randint(0, len(own)), rng.choice(sorted(rules.stop_ids)))
        packets.append(Ids(own, keep_special=rng.random() < 0.5))
    return packets
