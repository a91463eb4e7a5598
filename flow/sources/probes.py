"""Holds our reading of a model against its reference, before any core is made of it.

So a key of a config, or a habit of a class, that no reader knows is refused and not ignored.
"""

import random
from collections.abc import Iterator
from itertools import islice, product

from ..golden.chat.reduce import random_conversation
from ..golden.chat.rules import ROLE_NAMES, Message
from ..golden.decoder import Ids, decode
from ..golden.decoding import Decoding
from ..golden.document import Document
from ..golden.errors import TokrtlError
from ..golden.escapes import escaped
from ..golden.finish import LIMIT_PASSED
from ..golden.model import Model
from ..golden.reference import Reference
from ..golden.spec import Spec

TEXTS = (
    "Hello, world!",
    "",
    " ",
    " it's  DON'T do not , it 's ' a ' n't . \t\n\n  x \r\n",
    "1234567 3.14 ① ½ ٣",
    "Éé e\u0301 İß ǅ ΟΔΟΣ ﬁ ™ Ａ \u00a0\u200b\x00\x01",
    "水火 かな 각 क्षि مرحبا 🧭👩\u200d🔬",
    "------- a_b(c)[d]{e}<f>/g\\h ##i ▁j Ġk </w>",
    ">>fra<< a >>b<<",
    ">>> c",
    "“so” ‘it’ … — www.example.org/a?b=c",
)
TOKENS_IN_A_TEXT = 16
MOST_WORDS = 5000
CONVERSATIONS = 24


def check_reading(spec: Spec, reference: Reference, name: str) -> None:
    model, documents = Model(spec), list(_documents(spec))
    try:
        answers = list(reference.encode_all(documents))
    except TokrtlError as error:
        raise TokrtlError(f"{name} cannot be checked, so it is refused: {error}") from None
    for document, trusted in zip(documents, answers, strict=True):
        tokens, status = model.encode(document)
        if tokens != trusted and not status & LIMIT_PASSED:
            ids = ([token.id for token in side or ()][:12] for side in (tokens, trusted))
            raise _refusal(name, reference, _described(document), *ids)


def check_decoding(rules: Decoding, spec: Spec, reference: Reference, name: str) -> None:
    for ids, keeps in product(_packets(rules, spec), (False, True)):
        packet = Ids(ids, keeps)
        ours, trusted = decode(rules, packet)[0], reference.decode_packet(rules, packet)
        if ours != trusted:
            what = f"decoding the ids {ids[:12]}"
            raise _refusal(name, reference, what, ascii(ours[:60]), ascii((trusted or "")[:60]))


def _refusal(name: str, reference: Reference, what: str, *answers: object) -> TokrtlError:
    ours, trusted = answers
    return TokrtlError(
        f"{name} has a class or a setting that a core cannot follow. For {what}, a core would give "
        f"{ours}, where {reference.inner.title} gives {trusted}. To use the bare vocabulary, name "
        "its file"
    )


def _described(document: Document) -> str:
    texts = [half.decode()[:40] for half in document.halves]
    if document.messages:
        roles = (ROLE_NAMES[message.role] for message in document.messages)
        return f"the conversation {list(zip(roles, texts, strict=True))!a:.200}"
    return f"the pair {texts!a}" if len(texts) == 2 else f"the text {texts[0]!a}"


def _texts(spec: Spec) -> Iterator[str]:
    yield from TEXTS
    tokens = iter(token.text for token in spec.added_tokens)
    while some := list(islice(tokens, TOKENS_IN_A_TEXT)):
        yield "".join(f"{token}a {token} b" for token in some)
        yield f"a {some[0]}{some[-1]}"
    yield from (f"{code} a" for code in (spec.codes.ids if spec.codes else ()))
    if spec.truncation:
        words = min(spec.truncation.max_length, MOST_WORDS)
        yield " ".join("abc"[n % 3] * (1 + n % 2) for n in range(words + 2))


def _documents(spec: Spec) -> Iterator[Document]:
    def data_of(text: str) -> bytes:
        return (escaped(text) if spec.unescapes else text).encode()

    texts = list(map(data_of, _texts(spec)))
    for text in texts:
        yield from (Document(text), Document(text, plain_text=True, template=False))
    if spec.pairs:
        for first, second in product([*texts[:2], texts[-1]], repeat=2):
            yield from (Document(first, template=wraps, pair=second) for wraps in (True, False))
    rng = random.Random(1)
    for number in range(CONVERSATIONS if spec.chat else 0):
        messages = (Message(role, data_of(text)) for role, text in random_conversation(rng))
        yield Document(b"", messages=tuple(messages), continues=number % 4 == 3)


def _packets(rules: Decoding, spec: Spec) -> Iterator[list[int]]:
    """The ids of the texts, each twice in a row, and any ids among the added ones."""
    model, rng = Model(spec), random.Random(1)
    for text in TEXTS:
        document = Document((escaped(text) if spec.unescapes else text).encode())
        ids = [token.id for token in model.encode(document)[0]][:MOST_WORDS]
        yield from (ids, [id_ for id_ in ids for _ in range(2)])
    every = list(rules.tokens)
    for id_ in sorted({*rules.special, *(token.id for token in spec.added_tokens)}):
        yield [id_, *rng.choices(every, k=2), id_, *rng.choices(every, k=1)]
