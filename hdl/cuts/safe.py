"""At which seams a tokenizer's text can be cut, with no change to its ids.

Each step of the tokenizer is asked in turn, about what the characters around the cut have become by
then. A step that cannot be shown to be safe counts as unsafe.
"""

from collections.abc import Sequence
from itertools import pairwise

from ...golden import spec
from ...golden.cuts import Seam, characters_in
from ..packing.seams import LETTERS, SEAMS, SPACE
from .place import Place, Unsafe, refuse_if_it_differs
from .steps import past_step

OWN_ALIGNMENT = (spec.Strip, spec.ReplaceText, spec.ReplaceRun, spec.Charsmap)
"""Steps that give the start of a text its offsets in ways of their own."""


def safe_seams(tokenizer: spec.Spec, seams: Sequence[Seam] = SEAMS) -> list[Seam]:
    """Those of `seams` that are safe. One that is only a part of another of them is left out."""
    safe = [seam for seam in seams if why_unsafe(tokenizer, seam) is None]
    before_any_space = {seam.before for seam in safe if seam.after == SPACE and not seam.then}
    return [seam for seam in safe if not (seam.then and seam.before in before_any_space)]


def why_unsafe(tokenizer: spec.Spec, seam: Seam) -> str | None:
    """None if it is safe."""
    try:
        if tokenizer.codes:
            raise Unsafe("a language's code may lie across any cut")
        if tokenizer.offsets:
            _check_offsets(tokenizer, seam)
        place = _followed(seam, _steps_of(tokenizer))
        refuse_if_it_differs(place, "the model")
        if not place.is_split:
            _check_inside_piece(tokenizer.model, place)
    except Unsafe as reason:
        return str(reason)
    return None


def _steps_of(tokenizer: spec.Spec) -> list[object]:
    return [
        tokenizer.raw_tokens,
        *tokenizer.normalizer,
        tokenizer.normalized_tokens,
        *tokenizer.pre_tokenizer,
    ]


def _followed(seam: Seam, steps: Sequence[object]) -> Place:
    place = Place(
        before=characters_in(seam.before),
        after=characters_in(seam.after),
        then=characters_in(seam.then) or None,
        instead="" if seam.drops_space else None,
    )
    for step in steps:
        place = past_step(step, place)
    return place


def _check_offsets(tokenizer: spec.Spec, seam: Seam) -> None:
    steps = _steps_of(tokenizer)
    if seam.drops_space:
        raise Unsafe("the space that is dropped would have no offsets")
    if any(isinstance(step, OWN_ALIGNMENT) for step in steps):
        raise Unsafe("a step would give the second side's start other offsets")
    # The first step that divides the text must divide it into words.
    dividing = (n for n, step in enumerate(steps, 1) if isinstance(step, spec.Split | spec.Bytes))
    if not _followed(Seam("between words", LETTERS, SPACE), steps[: next(dividing, 0)]).is_split:
        raise Unsafe("the second side would start a word")


def _check_inside_piece(model: object, place: Place) -> None:
    if not isinstance(model, spec.Bpe | spec.Greedy):
        raise Unsafe("Unigram's sums round by all that came before, and WordPiece fails as a whole")
    if isinstance(model, spec.Bpe) and model.whole_pieces:
        raise Unsafe("either side may be a token as a whole")
    if place.before is None:
        raise Unsafe("anything may be before the cut, and merge across it")
    may_drop = isinstance(model, spec.Bpe) and model.may_drop
    if not model.ids.keys() >= (place.after | place.before if may_drop else place.after):
        raise Unsafe("a character with no token may be dropped, or fuse across the cut")
    neighbours = (pair for token in model.ids for pair in pairwise(token))
    if any(right in place.after and left in place.before for left, right in neighbours):
        raise Unsafe("a token may lie across the cut")
