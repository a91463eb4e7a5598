"""Texts for the tables whose keys are characters: the normalizer's rules, and Unicode's classes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...golden import spec
from ...golden.document import Document
from ...golden.text import SHORT_GRAPHEME, Step, grapheme_units, graphemes_of, run_steps
from ...golden.unicode import CODE_POINTS, compositions, mark_order, members_of, named_class
from ...hdl.text.normalizer.graphemes import grapheme_automaton
from ...hdl.text.splitter.automaton import compile_split
from .alphabet import ANY_TEXT, Alphabet, alphabets
from .counts import Reach
from .tokens import document_of, in_documents

PAGE, SHORT_CHAPTER, CHAPTER = 128, 1024, 4096
"""Runs of code points. A table keeps equal runs once, so one of each kind reaches all its words."""
SAMPLED_IN_CHAPTERS, SAMPLED_ANYWHERE = 16, 512
SHORTEST_PAGE, LONGEST_CHAPTER = 8, 8192
RULE_PLACES, CLASS_PLACES, LETTER_PLACES, MOST_CHAPTERS = 3, 8, 12, 8


def rule_documents(tokenizer: spec.Spec) -> tuple[list[Document], Reach]:
    """Each rule's key is sent. A key that an earlier step replaces comes of that step's rules."""
    steps = tokenizer.normalizer
    rules = [_rules_of(step) for step in steps]
    possible = [
        {key: text for key, text in own.items() if _can_fire(step, key, alphabet)}
        for step, own, alphabet in zip(steps, rules, alphabets(steps), strict=False)
    ]
    keys = {text: None for own in possible for text in own.values()}
    sendable = [text for text in keys if ANY_TEXT[list(map(ord, text))].all()]
    texts = [*in_documents(sendable, " "), "  a   a  "] if steps else []

    fired: list[set[str]] = [set() for _ in steps]
    runners = list(map(Step, steps))
    for text in texts:
        for step, runner, own in zip(steps, runners, fired, strict=True):
            before, text = text, "".join(run_steps([runner], text))
            own.update(_fired(step, runner, before, text))
    total = sum(map(len, rules))
    reach = Reach(
        total=total,
        reached=sum(len(own.keys() & some) for own, some in zip(possible, fired, strict=True)),
        unreachable=total - sum(map(len, possible)),
    )
    return [document_of(text, tokenizer) for text in texts], reach


def _rules_of(step: spec.NormalizerStep) -> dict[str, str]:
    """By its key, a text for each rule. A step with no table is one rule, with an empty key."""
    match step:
        case spec.Map(table):
            return {key: key for key in map(chr, table)}
        case spec.Charsmap(rules):
            return {key: key for key in rules}
        case spec.Compose(tables):
            return {new: pair for pair, new in compositions(tables).items()}
        case spec.SortMarks(tables):
            order = mark_order(tables)
            low, high = min(order, key=order.__getitem__), max(order, key=order.__getitem__)
            return {mark: f"a{high}{mark}\u0301\u0323{low}" for mark in order}
        case spec.ReplaceText(old):
            return {"": old}
        case spec.ReplaceRun(members, least):
            return {"": chr(members[0][0]) * least}
    return {"": "a"}


def _can_fire(step: spec.NormalizerStep, key: str, alphabet: Alphabet) -> bool:
    if isinstance(step, spec.Charsmap) and step.by_grapheme and len(key) > 1:
        is_hidden = any(key[:size] in step.rules for size in range(1, len(key)))
        if len(key.encode()) >= SHORT_GRAPHEME or is_hidden or next(graphemes_of(key)) != key:
            return False
    return isinstance(step, spec.Compose) or all(alphabet[ord(character)] for character in key)


def _fired(step: spec.NormalizerStep, runner: Step, before: str, after: str) -> Iterator[str]:
    """The keys of the rules that made one text of the other, among other strings."""
    match step:
        case spec.Map() | spec.SortMarks():
            yield from before
        case spec.Charsmap(rules, by_grapheme=True):
            at = 0
            for count, _ in grapheme_units(before, rules):
                starts = (before[at : at + size] for size in range(1, count + 1))
                yield next(filter(rules.__contains__, starts), "")
                at += count
        case spec.Charsmap():
            yield from (before[start:end] for start, end in runner.keys.find(before))
        case spec.Compose():
            yield from {*after} - {*before}
        case _ if before != after:
            yield ""


def class_documents(tokenizer: spec.Spec) -> list[Document]:
    """Code points beside a letter, a digit and a space, so that each one's class shows."""
    codes = np.arange(CODE_POINTS)
    wanted = (codes < PAGE) | (codes % SAMPLED_ANYWHERE == 0)
    for classes in _class_tables(tokenizer):
        wanted |= _first_of_their_kind(classes, SHORT_CHAPTER)
        # An unassigned chapter that is taken for another shows only where that one differs.
        assigned = np.flatnonzero(classes != classes[-1])
        wanted |= np.isin(
            codes % SHORT_CHAPTER, _best_places(assigned, SHORT_CHAPTER, CLASS_PLACES)
        )
        is_sampled = codes % SAMPLED_IN_CHAPTERS == 0
        is_sampled[1:] |= classes[1:] != classes[:-1]
        wanted |= _first_of_their_kind(classes, CHAPTER) & is_sampled
    characters = list(map(chr, np.flatnonzero(wanted & ANY_TEXT).tolist()))
    texts = in_documents([f"a{c}1{c} {c}" for c in characters], "")
    for token in _tokens_that_read_neighbours(tokenizer):
        texts += in_documents(["", *characters, ""], token.text)
    return [document_of(text, tokenizer) for text in texts]


def look_alikes_of_rules(tokenizer: spec.Spec) -> list[Document]:
    keys = [key for step in tokenizer.normalizer for key in _rules_of(step) if len(key) == 1]
    return _look_alikes(tokenizer, list(map(ord, keys)), RULE_PLACES)


def look_alikes_of_letters(tokenizer: spec.Spec) -> list[Document]:
    if spec.is_of_bytes(model := tokenizer.model):
        return []
    keys = [ord(token) % spec.PLACED for token in model.ids if len(token) == 1]
    return _look_alikes(tokenizer, keys, LETTER_PLACES)


def _look_alikes(tokenizer: spec.Spec, keys: list[int], places: int) -> list[Document]:
    """Characters with no entry, which a table would take for `keys` if it looked in a wrong page.

    Such a character has the same place in its page as a key has in its own.
    """
    if not keys:
        return []
    codes, own = np.arange(CODE_POINTS), np.unique(keys)
    is_near = np.isin(codes // LONGEST_CHAPTER, np.unique(own // LONGEST_CHAPTER)[:MOST_CHAPTERS])
    wanted = is_near & np.isin(codes % SHORTEST_PAGE, _best_places(own, SHORTEST_PAGE, places))
    wanted |= np.isin(codes % PAGE, _best_places(own, PAGE, places))
    characters = list(map(chr, np.flatnonzero(wanted & ANY_TEXT).tolist()))
    return [document_of(text, tokenizer) for text in in_documents(characters, " ")]


def _best_places(keys: NDArray[np.int64], size: int, most: int) -> list[int]:
    """A few places in a page of `size`, such that most pages with a key have one in those."""
    places: list[int] = []
    while len(keys) and len(places) < most:
        places.append(int(np.bincount(keys % size).argmax()))
        keys = keys[~np.isin(keys // size, keys[keys % size == places[-1]] // size)]
    return places


def _tokens_that_read_neighbours(tokenizer: spec.Spec) -> list[spec.AddedToken]:
    """The shortest of each kind, in each pass."""
    found: dict[tuple[int, str], spec.AddedToken] = {}
    for tokens in (tokenizer.raw_tokens, tokenizer.normalized_tokens):
        longest_first = sorted(tokens, key=lambda token: -len(token.text))
        found |= {(id(tokens), "word"): t for t in longest_first if t.single_word}
        found |= {(id(tokens), "space"): t for t in longest_first if t.lstrip or t.rstrip}
    return list(dict.fromkeys(found.values()))


def _class_tables(tokenizer: spec.Spec) -> Iterator[NDArray[np.int64] | Alphabet]:
    for step in (*tokenizer.normalizer, *tokenizer.pre_tokenizer):
        match step:
            case spec.Split():
                yield compile_split(step).classes
            case spec.Charsmap(by_grapheme=True):
                yield grapheme_automaton().classes
            case spec.Strip(members) | spec.ReplaceRun(members):
                yield members_of(members)
    for token in _tokens_that_read_neighbours(tokenizer):
        yield members_of(named_class("word" if token.single_word else token.blanks))


def _first_of_their_kind(classes: NDArray[np.int64] | Alphabet, size: int) -> Alphabet:
    """Marks each run of `size` code points whose classes no earlier run has."""
    firsts: dict[bytes, int] = {}
    for number, run in enumerate(classes.reshape(-1, size)):
        firsts.setdefault(run.tobytes(), number)
    is_first = np.zeros(CODE_POINTS // size, dtype=np.bool_)
    is_first[list(firsts.values())] = True
    return np.repeat(is_first, size)
