"""Documents for the cocotb benches, made from a core's own vocabulary."""

import random

from ..golden.spec import Spec
from ..hdl.bpe.layouts import POSITIONS
from .design import Document

TEXTS = (
    "",
    "a",
    "Hello, world",
    "they're late,  we'll\r\nwait; I'D go'\n\n\nEnd  ",
    "žluťoučký 水 น้ำ 🧭 ٣٤ 2026",
    "",
)
INVALID = (b"\xff", b"a\xe2\x82", b"\xf0\x9f\xa7z\xed\xa0\x80\xc0\xaf\xf4\x90\x80\x80")


def documents_for(spec: Spec, seed: int) -> list[Document]:
    rng = random.Random(seed)
    documents = [Document(text.encode()) for text in TEXTS] + [Document(data) for data in INVALID]
    for tokens in spec.added_passes().values():
        for token in rng.sample(tokens, min(3, len(tokens))):
            data = f"a {token.text}{token.text} {token.text[:-1]}b{token.text}".encode()
            documents += [Document(data), Document(data, plain_text=True)]

    words = sorted(spec.model.ids)
    for count in (2, 8, 30):
        documents.append(Document(b"".join(rng.choices(words, k=count)), template=count != 8))
    # Runs that no safe cut can shorten, on both sides of a slot's size.
    doubled = sorted(left for left, right in spec.model.ranks if left == right and left.isalpha())
    letter = rng.choice(doubled)[:1] if doubled else b"a"
    for length in (POSITIONS - 1, POSITIONS, POSITIONS + 1):
        documents.append(Document(letter * length + b" x"))
    return documents
