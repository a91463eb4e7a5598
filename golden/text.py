"""The software model of the stages that work on text: added tokens, normalizer, pre-tokenizer."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice, repeat
from typing import Any, NamedTuple

from . import spec
from .errors import unknown_step
from .symbols import as_bytes
from .unicode import codes_in, compositions, mark_order, named_class, regex, spell_out

SHORT_GRAPHEME = 6
"""`tokenizers` looks a grapheme up whole if it has fewer bytes than this."""

# Flags are left out: with or without them, no grapheme that holds one and more is short.
_GRAPHEME = r"""(?x) \r\n | \p{:control} | \p{:prepend}* (?:
      \p{:lead}* (?: [\p{:vowel}\p{:open_syllable}] \p{:vowel}* | \p{:closed_syllable} ) \p{:tail}*
    | \p{:lead}+ | \p{:tail}+
    | \p{:picture} (?: \p{:in_picture}* \u200d \p{:picture} )*
    | \p{:consonant} (?: (?> \p{:in_conjunct}*? \p{:linker} ) \p{:in_conjunct}* \p{:consonant} )*
    | [^\p{:control}]
) \p{:extender}*"""


_JOINED = {
    "Contiguous": [(True, True), (False, False)],
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
}
"""Which neighbouring spans each behaviour joins, by whether they are delimiters."""


class Origin(str):
    """Text whose first `size` characters come from the first character of its document."""

    size: int


def origin_size(text: str) -> int:
    return text.size if isinstance(text, Origin) else 0


def with_origin(text: str, size: int) -> str:
    if size <= 0:
        return str(text)
    marked = Origin(text)
    marked.size = size
    return marked


def _joined(texts: Iterable[str]) -> str:
    """As `"".join`, which would hold them all at once."""
    texts = iter(texts)
    batches = iter(lambda: list(islice(texts, 1 << 16)), [])
    return "".join(map("".join, batches))


def cut(text: str, start: int, end: int) -> str:
    return with_origin(text[start:end], origin_size(text) - start)


class Keys:
    """Finds the leftmost, longest of many strings."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = set(keys)
        self._prefixes = {key[:n] for key in self._keys for n in range(1, len(key) + 1)}
        firsts = "".join(sorted({key[0] for key in self._keys}))
        self._first = re.compile(f"[{re.escape(firsts)}]" if firsts else "(?!)")

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        start = 0
        while first := self._first.search(text, start):
            start = first.start()
            end, found = start + 1, None
            while end <= len(text) and text[start:end] in self._prefixes:
                found = end if text[start:end] in self._keys else found
                end += 1
            if found:
                yield start, found
            start = found or start + 1


class Found(NamedTuple):
    """An added token in a text. It reaches from `start` to `end` with the blanks that it strips."""

    token: spec.AddedToken
    start: int
    end: int
    own_start: int


class AddedPass:
    def __init__(self, tokens: Sequence[spec.AddedToken]) -> None:
        self._tokens = {token.text: token for token in tokens}
        self._keys = Keys(self._tokens)
        self._spaces = set(map(chr, codes_in(named_class(tokens[0].blanks))))

    def __call__(self, text: Any, *, plain_text: bool, is_chat: bool = False) -> Iterator[Any]:
        """Replaces tokens by their ids."""
        done = 0
        for found in self.find(text, plain_text=plain_text, is_chat=is_chat):
            if found.start > done:
                yield self._between(text, done, found.start)
            yield self._id(text, found)
            done = found.end
        if done < len(text):
            yield self._between(text, done, len(text))

    def _between(self, text: Any, start: int, end: int) -> str:
        return cut(text, start, end)

    def _id(self, text: Any, found: Found) -> Any:
        return found.token.id

    def find(self, text: str, *, plain_text: bool, is_chat: bool) -> Iterator[Found]:
        """A token that is turned down still hides what it covers."""
        done = 0
        for own_start, end in self._keys.find(text):
            token, start = self._tokens[text[own_start:end]], own_start
            neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
            is_off = token.guarded if is_chat else token.special and plain_text
            if is_off or (token.single_word and regex(r"\p{:word}").search(neighbours)):
                continue
            while token.lstrip and start > done and text[start - 1] in self._spaces:
                start -= 1
            while token.rstrip and text[end : end + 1] in self._spaces:
                end += 1
            yield Found(token, start, end, own_start)
            done = end


class Step:
    """One step of a normalizer or a pre-tokenizer. It turns a text into any number of texts."""

    def __init__(
        self, step: spec.NormalizerStep | spec.PreTokenizerStep, *, is_chat: bool = False
    ) -> None:
        self._step, self._is_chat = step, is_chat

    def __call__(self, text: str) -> Iterable[str]:
        origin = origin_size(text)
        match self._step:
            case spec.Split() as rule:
                return (cut(text, start, end) for start, end in pieces_of(text, rule))
            case spec.Strip() as strip:
                new = cut(text, *unstripped(text, strip))
            case spec.Prefix(unless_in_chat=own) if self._is_chat and own and text.startswith(own):
                return [text]
            case spec.Prefix(prefix, unless_present, only_at_origin):
                if (unless_present and text.startswith(prefix)) or (only_at_origin and not origin):
                    return [text]
                new = with_origin(prefix + text, origin + len(prefix) if origin else 0)
            case spec.Suffix(character):
                new = with_origin(text + character, origin)
            case spec.MarkPlaces() as places:
                new = with_origin(places.marked(text), origin)
            case spec.ReplaceText() | spec.ReplaceRun() as replacing:
                new = _replace(text, pattern_of(replacing), replacing.new)
            case spec.Charsmap(rules, by_grapheme=True):
                new = _map_graphemes(text, rules)
            case _:
                new = with_origin(self._rewrite(text), len(self._rewrite(text[:origin])))
        return [new] if new else []

    def _rewrite(self, text: str) -> str:
        match self._step:
            case spec.Map(table):
                return text.translate(table)
            case spec.Bytes():
                return as_bytes(text)
            case spec.SortMarks(tables):
                order = mark_order(tables)
                runs = groupby(text, order.__contains__)
                return _joined(
                    character
                    for are_marks, run in runs
                    for character in (sorted(run, key=order.__getitem__) if are_marks else run)
                )
            case spec.Charsmap(rules):
                return _joined(self._longest_keys_replaced(text, rules))
            case spec.Compose(tables):
                return _joined(new for new, _ in composed(zip(text, repeat(1)), tables))
        raise unknown_step(self._step)

    def _longest_keys_replaced(self, text: str, rules: Mapping[str, str]) -> Iterator[str]:
        done = 0
        for start, end in self.keys.find(text):
            yield text[done:start] + rules[text[start:end]]
            done = end
        yield text[done:]

    @cached_property
    def keys(self) -> Keys:
        assert isinstance(self._step, spec.Charsmap)
        return Keys(self._step.rules)


def run_steps(steps: Sequence[Step], text: str) -> list[str]:
    texts = [text] if text else []
    for step in steps:
        texts = [new for old in texts for new in step(old)]
    return texts


def _spans(text: str, rule: spec.Split) -> Iterator[tuple[int, int, bool]]:
    """The matches and the text between them, with whether each is a delimiter."""
    done = 0
    for match in regex(rule.pattern).finditer(text):
        yield done, match.start(), rule.invert
        yield *match.span(), not rule.invert
        done = match.end()
    yield done, len(text), rule.invert


def pieces_of(text: str, rule: spec.Split) -> Iterator[tuple[int, int]]:
    piece, before = None, None
    for start, end, delimits in _spans(text, rule):
        if start == end:
            continue
        if piece and (before, delimits) in _JOINED.get(rule.behaviour, ()):
            piece = (piece[0], end)
        elif not (delimits and rule.behaviour == "Removed"):
            if piece:
                yield piece
            piece = (start, end)
        before = delimits
    if piece:
        yield piece


def unstripped(text: str, strip: spec.Strip) -> tuple[int, int]:
    """Where what is left of `text` starts and ends."""
    blanks = "".join(map(chr, codes_in(strip.members)))
    start = len(text) - len(text.lstrip(blanks)) if strip.left else 0
    return start, len(text.rstrip(blanks)) if strip.right else len(text)


def pattern_of(step: spec.ReplaceText | spec.ReplaceRun) -> str:
    if isinstance(step, spec.ReplaceText):
        return re.escape(step.old)
    return f"[{spell_out(step.members)}]{{{step.least},}}"


def _replace(text: str, pattern: str, content: str) -> str:
    """A replacement comes from where the last character that it replaces came from."""
    size = origin = origin_size(text)
    for match in re.finditer(pattern, text):
        if match.start() >= origin:
            break
        size -= min(match.end(), origin) - match.start()
        if match.end() <= origin:
            size += len(content)
    return with_origin(re.sub(pattern, lambda _: content, text), size)


def composed(text: Iterable[tuple[str, int]], tables: str) -> Iterator[tuple[str, int]]:
    """Each character comes with a number. One that is made of several has the sum of theirs."""
    place = mark_order(tables).get
    held: list[tuple[str, int]] = []  # from the latest character that is no mark
    for character, number in text:
        reaches = len(held) == 1 or (held and place(held[-1][0], 0) < place(character, 0))
        if reaches and (both := compositions(tables).get(held[0][0] + character)):
            held[0] = both, held[0][1] + number
            continue
        if not place(character):
            yield from held
            held = []
        held.append((character, number))
    yield from held


def graphemes_of(text: str) -> Iterator[str]:
    return (found[0] for found in regex(_GRAPHEME).finditer(text))


def grapheme_units(text: str, rules: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """How many characters give what."""
    for grapheme in graphemes_of(text):
        short = len(grapheme.encode()) < SHORT_GRAPHEME
        prefixes = (grapheme[:n] for n in range(1, len(grapheme) + 1) if short)
        if key := next(filter(rules.__contains__, prefixes), None):
            yield len(grapheme), rules[key]
        else:
            yield from ((1, rules.get(character, character)) for character in grapheme)


def _map_graphemes(text: str, rules: Mapping[str, str]) -> str:
    # The reference lines new characters up with old ones, but forgets deletions at the start.
    size, left = 0, origin_size(text)
    for count, new in grapheme_units(text, rules):
        if left <= 0:
            break
        if size or new:
            size += len(new) if count <= left else min(left, len(new))
            left -= count
    return with_origin(_joined(new for _, new in grapheme_units(text, rules)), size)
