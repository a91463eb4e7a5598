"""llama.cpp finds the longest added tokens first, and a core the leftmost.

That is the same unless two overlap, as in Falcon's `>>TITLE<<|endoftext|>`. Each such text becomes
an added token of its own, whose id flags the document.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ...errors import UnsupportedError
from ...spec import MAX_TOKEN_CHARACTERS, AddedToken, Spec
from ...text import Keys
from .tokens import Tokens

MAX_OVERLAPS = 1000


def with_added_tokens(spec: Spec, vocabulary: Tokens) -> Spec:
    tokens = vocabulary.added()
    _refuse_what_cannot_be_flagged(tokens)
    found = list(islice(_overlaps(tokens), MAX_OVERLAPS + 1))
    if len(found) > MAX_OVERLAPS:
        raise UnsupportedError(f"a set of added tokens that overlap in over {MAX_OVERLAPS:,} ways")
    taken = {token.text for token in tokens}
    is_special: dict[str, bool] = {}
    for text, special in found:
        is_special[text] = special and is_special.get(text, True)
    traps = [
        AddedToken(text, vocabulary.unused_id, special, blanks=tokens[0].blanks)
        for text, special in is_special.items()
        if text not in taken
    ]
    lacking_id = vocabulary.unused_id if traps else spec.lacking_id
    return replace(spec, raw_tokens=(*tokens, *traps), lacking_id=lacking_id)


def _refuse_what_cannot_be_flagged(tokens: tuple[AddedToken, ...]) -> None:
    blank = next((t.text for t in tokens if t.text != t.text.strip(" \t\n\v\f\r")), None)
    for token in tokens:
        if len(token.text) > MAX_TOKEN_CHARACTERS:
            raise UnsupportedError(
                f"the token {token.text[:20]!r}..., over {MAX_TOKEN_CHARACTERS} characters,"
            )
        if blank and (token.lstrip or token.rstrip):
            raise UnsupportedError(f"stripping by {token.text!r}, beside the token {blank!r},")
    # In plain text a core passes over a special token, and over all that lies within it.
    ordinary = Keys(token.text for token in tokens if not token.special)
    for text in (token.text for token in tokens if token.special):
        if within := next(ordinary.find(text), None):
            start, end = within
            raise UnsupportedError(
                f"the user-defined token {text[start:end]!r}, within the control token {text!r},"
            )


def _size(token: AddedToken) -> int:
    return len(token.text.encode())


def _overlaps(tokens: tuple[AddedToken, ...]) -> Iterator[tuple[str, bool]]:
    """Texts in which a later token may beat an earlier one, and whether both are special."""
    starting: dict[tuple[str, bool], list[AddedToken]] = defaultdict(list)
    for token in sorted(tokens, key=_size, reverse=True):
        for end in range(1, len(token.text)):
            starting[token.text[:end], token.special].append(token)
    for token in tokens:
        for start in range(1, len(token.text)):
            for special in (False, True):
                for rival in starting.get((token.text[start:], special), ()):
                    if _size(rival) < _size(token) and (special or not token.special):
                        break
                    # Runs of one character are cut in the same places either way.
                    are_runs = len({*token.text, *rival.text}) == 1 and special == token.special
                    if rival != token and not are_runs:
                        yield token.text[:start] + rival.text, special and token.special
