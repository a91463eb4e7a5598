"""Reads what `convert` has made of a model's folder, with `AutoTokenizer` as its reference."""

from dataclasses import replace
from functools import partial
from typing import Any

import tokenizers

from ..golden.auto_reference import AutoReference, ModelFolder, ModelReference
from ..golden.errors import TokrtlError
from ..golden.files import parse_json
from ..golden.python_reference import PythonReference
from ..golden.readers.classes import TEXT_RULES, with_fill_token, with_special_tokens_as_text
from ..golden.readers.models import read_unigram
from ..golden.readers.python_classes import PythonClass, decoding_of, spec_of
from ..golden.readers.tokenizer_json import read_tokenizer_json
from ..golden.spec import Spec, Truncation
from .about import ABOUT, About
from .auto import ARCHIVE, load_auto, put_back, unpacked
from .finding import Found
from .formats import JSON, PYTHON_CLASS
from .rebuilt import MEMBERS


def read_model(found: Found, about: About) -> tuple[Spec, ModelReference]:
    """The spec follows from the stored files alone, so no later `transformers` can change it."""
    if not ({*about.text_rules} <= TEXT_RULES.keys() and {*about.steps_of_file} <= MEMBERS.keys()):
        raise TokrtlError(f"{ABOUT} is damaged")

    def load() -> Any:
        if found.auto is not None:
            return found.auto
        copies = unpacked(found.files[ARCHIVE])
        auto = load_auto(copies, about.hub_name, f"{ARCHIVE} holds a model")
        if about.steps_of_file:
            put_back(auto, tokenizers.Tokenizer.from_buffer(copies[JSON]), about.steps_of_file)
        return auto

    other_template = about.chat_template if about.has_other_template else None
    folder = ModelFolder(load, about.max_length, about.steps_of_file, other_template)
    reference: ModelReference
    if PYTHON_CLASS in found.files:
        kept = PythonClass.of(found.files[PYTHON_CLASS], found.name)
        spec = spec_of(kept, found.name)
        reference = PythonReference(spec, kept.ids, max(kept.decoded.values()), folder)
        reference.read_decoding = partial(decoding_of, kept)
    else:
        spec, plain = read_tokenizer_json(found.files[JSON], found.name)
        reference = AutoReference(plain.tokenizer, folder)
    reference.truncates_left, reference.pads_left = about.truncates_left, about.pads_left
    reference.text_rules = about.text_rules

    if about.has_exact_scores:
        spec = replace(spec, model=read_unigram(parse_json(found.files[JSON], JSON)["model"]))
    if about.max_length:
        cut = Truncation(max_length=about.max_length, left=about.truncates_left)
        spec = replace(spec, truncation=cut)
    if about.splits_special_tokens:
        spec = with_special_tokens_as_text(spec)
    if about.fill_token:
        spec = with_fill_token(spec, about.fill_token, reference.highest_id() + 1)
    return spec, reference
