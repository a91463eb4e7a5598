"""How often a tokenizer cuts English words on the borders of their affixes.

The borders come from a rule, not from a dictionary: an affix of the lists below counts where what
it leaves is another word of the same text. Stems are then taken apart in the same way.
"""

import re
from collections.abc import Container, Iterator
from itertools import accumulate

from tokenizers import Tokenizer

PREFIXES = "un re in im dis mis non pre over under out inter sub super fore en"
SUFFIXES = (
    "s es ed ing er est ly ness less ful ment able ible ish ous ity ion ation al ive ize ist ism "
    "ance ence ship hood ward y"
)
SHORTEST_STEM = 3


def words_in(text: str) -> set[str]:
    """Those in small letters that follow a space, and are long enough to have an affix."""
    return set(re.findall(r"(?<= )[a-z]{3,}\b", text))


def _spellings(stem: str) -> Iterator[str]:
    """As in making, happiness and running."""
    yield from (stem, stem + "e")
    if stem.endswith("i"):
        yield stem[:-1] + "y"
    if stem[-1] == stem[-2]:
        yield stem[:-1]


def borders_of(word: str, words: Container[str]) -> set[int]:
    found: set[int] = set()
    for prefix in filter(word.startswith, PREFIXES.split()):
        if len(stem := word[len(prefix) :]) >= SHORTEST_STEM and stem in words:
            found |= {len(prefix) + at for at in (0, *borders_of(stem, words))}
    for suffix in filter(word.endswith, SUFFIXES.split()):
        if len(stem := word[: -len(suffix)]) >= SHORTEST_STEM:
            for known in (one for one in _spellings(stem) if one in words and len(one) < len(word)):
                found |= {len(stem), *borders_of(known, words)}
    return found


def share_on_borders(tokenizer: Tokenizer, words: set[str]) -> float:
    """Of the cuts between letters. Each word counts once, with a space before it."""
    cuts = hits = 0
    for word in words:
        ends = accumulate(map(len, tokenizer.encode(" " + word).tokens[:-1]))
        own = {end - 1 for end in ends} - {0}
        cuts, hits = cuts + len(own), hits + len(own & borders_of(word, words))
    return hits / cuts
