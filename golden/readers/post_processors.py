"""The post-processor, truncation and padding of tokenizer.json."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..errors import TokrtlError, UnsupportedError
from ..spec import Alignment, Padding, Slot, Template, Truncation
from .vocabulary import check_id

PROCESSORS = ("TemplateProcessing", "BertProcessing", "RobertaProcessing", "ByteLevel")
MAX_TEMPLATE = 256


def read_template(steps: list[dict[str, Any]]) -> Template:
    match [step for step in steps if step["type"] != "ByteLevel"]:
        case []:
            return Template()
        case [{"type": "TemplateProcessing"} as step]:
            if (single := _slots(step, "single", "A")) is None:
                raise UnsupportedError(
                    f"a template that does not hold A once, or has a type id over 1, "
                    f"or over {MAX_TEMPLATE} ids,"
                )
            return Template(single, _slots(step, "pair", "AB"))
        case [step]:
            check_id(*step["cls"])
            check_id(*step["sep"])
            start, text, end = Slot(step["cls"][1]), Slot(None), Slot(step["sep"][1])
            if step["type"] == "BertProcessing":
                return Template(
                    (start, text, end), (start, text, end, Slot(None, 1), Slot(end.id, 1))
                )
            return Template((start, text, end), (start, text, end, end, text, end))
    raise UnsupportedError("a Sequence of several post-processors that add ids")


def _slots(step: dict[str, Any], which: str, halves: str) -> tuple[Slot, ...] | None:
    def expand(piece: dict[str, Any]) -> Iterator[Slot]:
        [(kind, fields)] = piece.items()
        if kind == "Sequence":
            yield Slot(None, fields["type_id"])
            return
        if fields["id"] not in step["special_tokens"]:
            raise TokrtlError(f"the template names {fields['id']!r}, and does not give its ids")
        for id_ in step["special_tokens"][fields["id"]]["ids"]:
            check_id(fields["id"], id_)
            yield Slot(id_, fields["type_id"])

    slots = tuple(slot for piece in step[which] for slot in expand(piece))
    named = "".join(piece["Sequence"]["id"] for piece in step[which] if "Sequence" in piece)
    fits = len(slots) <= MAX_TEMPLATE and all(slot.type_id <= 1 for slot in slots)
    return slots if named == halves and fits else None


def read_alignment(steps: list[dict[str, Any]]) -> Alignment:
    trimming = [step for step in steps if step.get("trim_offsets")]
    kinds = [step["type"] for step in steps]
    alignment = Alignment(
        style="characters",
        trimmings=len(trimming),
        keeps_first_space=any(step["add_prefix_space"] for step in trimming),
    )
    if "TemplateProcessing" in kinds:
        return replace(alignment, late_types="always")
    return replace(alignment, late_types="bare") if "RobertaProcessing" in kinds else alignment


def read_stride(given: dict[str, Any] | None) -> int | None:
    """Every file with truncation has a stride. One of 0 asks for no windows."""
    return int(given["stride"]) if given and given["stride"] else None


def read_truncation(given: dict[str, Any] | None) -> Truncation | None:
    if given is None:
        return None
    if not given["max_length"]:
        raise UnsupportedError("truncation to a length of 0")
    return Truncation(
        max_length=given["max_length"],
        strategy=given["strategy"],
        left=given["direction"] == "left",
    )


def read_padding(given: dict[str, Any] | None) -> Padding | None:
    """A document is its own batch, so padding to the longest only rounds up, if even that."""
    if given is None:
        return None
    multiple = given["pad_to_multiple_of"] or 1
    if given["length"] == 0 or (given["length"] is None and multiple == 1):
        return None
    if given["pad_type_id"] > 1:
        raise UnsupportedError("padding with a type id over 1")
    length = given["length"] or 0
    length += -length % multiple  # up to the next multiple
    return Padding(
        length=length,
        multiple=1 if length else multiple,
        id=given["pad_id"],
        type_id=given["pad_type_id"],
        left=given["direction"] == "left",
    )
