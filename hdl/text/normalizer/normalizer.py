"""The normalizer as one stage."""

from dataclasses import replace
from typing import Unpack

from ....golden.spec import Spec
from ...config import Limits
from ...packing.store import ROM, Store
from ...stage import Blueprint, Row
from .folding import folded_steps


class NormalizerSteps(Row):
    """Normalizes each text. Ids and ends pass through, and the text between them is on its own."""


def normalizer(spec: Spec, limits: Limits, store: Store) -> Blueprint:
    return Blueprint(NormalizerSteps, folded_steps(spec, limits, store))


class Normalizer(NormalizerSteps):
    """Normalizes each text as the tokenizer's normalizer does.

    Parameters
        spec: a tokenizer, from `tokrtl.load_spec`.
        space_run, mark_run: see Limits.

    Members
        i, o: streams of items, with a `value` and a `kind`. Kind 0 is a code point. Kind 1 is an
        id. Kind 2 ends a document, and its value is the status. Ids and ends pass through in order,
        and the text between them is normalized on its own. Other fields should be 0.

    Timing
        One clock for each character in or out, whichever are more. In NFC and NFKC a character
        that might compose takes four.

    Limits
        The text is exact if no more than `space_run` characters are stripped from its end, and no
        more than `mark_run` combining marks follow each other once it is decomposed. Otherwise it
        is exact, or bit 1 of the status is set.
    """

    def __init__(self, spec: Spec, **limits: Unpack[Limits]) -> None:
        super().__init__(folded_steps(replace(spec, offsets=False), limits, ROM))
