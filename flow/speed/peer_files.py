"""A core's vocabulary, as the files that the software tokenizers load."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..golden.reference import SentencePiece, Tiktoken
from ..golden.spec import Bpe, Split, WordPiece
from ..golden.tokenizers_1 import Tokenizers1
from ..golden.tokenizers_reference import Tokenizers
from ..sources.formats import JSON
from ..sources.source import Source
from .peer_process import LOWER_CASE, PIECES, RANKS, TOKENIZER_JSON, WORDS


@contextmanager
def files_for_peers(source: Source) -> Iterator[Path]:
    """A temporary folder, with the vocabulary in each format that can hold it."""
    with TemporaryDirectory() as scratch:
        folder, library, model = Path(scratch), source.reference.inner, source.spec.model
        if isinstance(library, Tokenizers):
            library.tokenizer.save(str(folder / TOKENIZER_JSON))
        if isinstance(library, Tokenizers1):
            (folder / TOKENIZER_JSON).write_bytes(source.files[JSON])
        if isinstance(library, SentencePiece):
            (folder / PIECES).write_bytes(library.processor.serialized_model_proto())
        if arguments := _for_tiktoken(source):
            (folder / RANKS).write_bytes(pickle.dumps(arguments))
        if isinstance(model, WordPiece):
            words = sorted(model.ids, key=model.ids.__getitem__)
            (folder / WORDS).write_text("".join(f"{word}\n" for word in words), encoding="utf-8")
            if source.spec.normalizer and library.normalize("A") == "a":
                (folder / LOWER_CASE).touch()
        yield folder


def _for_tiktoken(source: Source) -> dict[str, Any] | None:
    """The arguments of its `Encoding`, if the model is byte-level BPE with one pattern."""
    spec, library = source.spec, source.reference.inner
    splits = [step for step in spec.pre_tokenizer if isinstance(step, Split)]
    if isinstance(library, Tiktoken):
        own = library.encoding
        pattern, ranks, special = own._pat_str, own._mergeable_ranks, own._special_tokens
    elif isinstance(spec.model, Bpe) and spec.model.of_bytes and len(splits) == 1:
        pattern = splits[0].pattern
        special = {token.text: token.id for token in spec.added_tokens}
        ranks = {t.encode("latin-1"): id_ for t, id_ in spec.model.ids.items() if t not in special}
    else:
        return None
    return {"pat_str": pattern, "mergeable_ranks": ranks, "special_tokens": special}
