"""The software tokenizers. Run as a program, this times one of them, in a process of its own.

Each is loaded from the files of a core's source, and gives ids with no template.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from itertools import chain
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ..folder.manifest import Folder
from ..golden.reference import SentencePiece, Tiktoken
from ..golden.spec import Bpe, Split, WordPiece
from ..golden.tokenizers_reference import Tokenizers
from ..sources.source import Source, own_vocabulary
from .search import slowest_text

SEPARATOR = b"\x1e\x1f"
"""Between the documents of a file."""


class Bulk(NamedTuple):
    """A call for many documents at once. Only `encode` is timed."""

    encode: Callable[[Any], Any]
    ids: Callable[[Any], Any]
    """Those of all documents, in one sequence."""
    prepare: Callable[[list[str]], Any] = list


class Encoder(NamedTuple):
    encode: Callable[[str], Any]
    """The call that is timed."""
    ids: Callable[[Any], Any] = lambda result: result
    bulk: Mapping[str, Bulk] = {}
    """Its `batch` call and its `file` call, if it has them."""


class NotItsFormat(Exception):
    pass


def _json_file(source: Source, scratch: Path) -> str:
    if not isinstance(source.reference.inner, Tokenizers):
        raise NotItsFormat("it is given only a tokenizer.json")
    source.reference.inner.tokenizer.save(path := str(scratch / "tokenizer.json"))
    return path


def _as_file(scratch: Path, texts: list[str]) -> str:
    (path := scratch / "documents.txt").write_bytes(SEPARATOR.join(map(str.encode, texts)))
    return str(path)


def _tokenizers(library: Any, source: Source, scratch: Path) -> Encoder:
    tokenizer = library.Tokenizer.from_file(_json_file(source, scratch))
    batch = partial(tokenizer.encode_batch_fast, add_special_tokens=False)
    return Encoder(
        lambda text: batch([text]),
        lambda encodings: encodings[0].ids,
        {"batch": Bulk(batch, lambda encodings: chain.from_iterable(e.ids for e in encodings))},
    )


def _tiktoken(library: Any, source: Source, scratch: Path) -> Encoder:
    spec = source.spec
    splits = [step for step in spec.pre_tokenizer if isinstance(step, Split)]
    if isinstance(source.reference.inner, Tiktoken):
        encoding = source.reference.inner.encoding
    elif isinstance(spec.model, Bpe) and spec.model.of_bytes and len(splits) == 1:
        special = {token.text: token.id for token in spec.added_tokens}
        ranks = {t.encode("latin-1"): id_ for t, id_ in spec.model.ids.items() if t not in special}
        encoding = library.Encoding(
            "peer", pat_str=splits[0].pattern, mergeable_ranks=ranks, special_tokens=special
        )
    else:
        raise NotItsFormat("it takes only byte-level BPE")
    batch = partial(encoding.encode_batch, num_threads=1, allowed_special="all")
    return Encoder(
        lambda text: encoding.encode_to_numpy(text, allowed_special="all"),
        bulk={"batch": Bulk(batch, chain.from_iterable)},
    )


def _sentencepiece(library: Any, source: Source, scratch: Path) -> Encoder:
    if not isinstance(source.reference.inner, SentencePiece):
        raise NotItsFormat("it takes only its own models")
    encode = source.reference.inner.processor.encode
    return Encoder(
        encode, bulk={"batch": Bulk(partial(encode, num_threads=1), chain.from_iterable)}
    )


def _fastokens(library: Any, source: Source, scratch: Path) -> Encoder:
    tokenizer = library.Tokenizer.from_file(_json_file(source, scratch))
    batch = Bulk(tokenizer.encode_batch_flat, lambda result: np.frombuffer(result[0], "<u4"))
    return Encoder(tokenizer.encode, lambda encoding: encoding.ids, {"batch": batch})


def _gigatoken(library: Any, source: Source, scratch: Path) -> Encoder:
    tokenizer = library.Tokenizer.from_json(Path(_json_file(source, scratch)).read_bytes())

    def ids(rows: Any) -> Any:
        return chain.from_iterable(rows.to_list())

    def as_source(texts: list[str]) -> Any:
        return library.TextFileSource([_as_file(scratch, texts)], separator=SEPARATOR)

    batch = partial(tokenizer.encode_batch, parallel=False)
    bulk = {
        "batch": Bulk(batch, ids, lambda texts: list(map(str.encode, texts))),
        "file": Bulk(partial(tokenizer.encode_files, parallel=False), ids, as_source),
    }
    return Encoder(tokenizer.encode, bulk=bulk)


def _tokie(library: Any, source: Source, scratch: Path) -> Encoder:
    tokenizer = library.Tokenizer.from_json(_json_file(source, scratch))
    first, plain = itemgetter(0), {"add_special_tokens": False}
    files = partial(tokenizer.encode_files, separator=SEPARATOR, **plain)
    bulk = {
        "batch": Bulk(partial(tokenizer.encode_batch_flat, **plain), first),
        "file": Bulk(files, first, lambda texts: [_as_file(scratch, texts)]),
    }
    return Encoder(partial(tokenizer.encode, **plain), lambda encoding: encoding.ids, bulk)


def _flash(library: Any, source: Source, scratch: Path) -> Encoder:
    model = source.spec.model
    if not isinstance(model, WordPiece):
        raise NotItsFormat("it takes only WordPiece")
    words = scratch / "vocab.txt"
    words.write_text(
        "".join(f"{token}\n" for token in sorted(model.ids, key=model.ids.__getitem__))
    )
    lowers = source.reference.inner.normalize("A") == "a" if source.spec.normalizer else False
    tokenizer = library.BertTokenizerFlash(str(words), lowers, 1 << 20).tokenizer
    return Encoder(lambda text: tokenizer.encode(text, "longest", 1 << 20), lambda ids: ids[1:-1])


PEERS: dict[str, Callable[[Any, Source, Path], Encoder]] = {
    "tokenizers": _tokenizers,
    "tiktoken": _tiktoken,
    "sentencepiece": _sentencepiece,
    "fastokens": _fastokens,
    "gigatoken": _gigatoken,
    "tokie": _tokie,
    "flash-tokenizer": _flash,
}


def _do(name: str, folder: Folder, job: dict[str, Any]) -> dict[str, Any]:
    """If the peer cannot load the vocabulary, the answer has only the `problem`."""
    source = own_vocabulary(folder)
    library = import_module(name.replace("-", "_"))
    with TemporaryDirectory() as scratch:
        try:
            encoder = PEERS[name](library, source, Path(scratch))
        except Exception as error:  # each library has errors of its own
            return {"problem": f"cannot load this vocabulary: {str(error).splitlines()[0]:.100}"}
        return _answer(encoder, source, job)


def _timed(call: Encoder | Bulk, given: Any) -> tuple[float, list[int]]:
    started = time.perf_counter()
    result = call.encode(given)
    return time.perf_counter() - started, list(map(int, call.ids(result)))


def _answer(encoder: Encoder, source: Source, job: dict[str, Any]) -> dict[str, Any]:
    """What a `search` has `found`; or after the `warm_up`, the seconds and ids of the `groups`.

    Those are of each text, or with a `bulk` call of each group.
    """
    if "search" in job:
        found = slowest_text(source.spec, lambda text: _timed(encoder, text)[0], **job["search"])
        return {"found": found}
    if "bulk" in job:
        bulk = encoder.bulk[job["bulk"]]
        bulk.encode(bulk.prepare(job["warm_up"]))
        return {"groups": [_timed(bulk, bulk.prepare(texts)) for texts in job["groups"]]}
    for text in job["warm_up"]:
        encoder.encode(text)
    groups = [[_timed(encoder, text) for text in texts] for texts in job["groups"]]
    return {"groups": groups, "bulk": list(encoder.bulk)}


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peer, directory, job, answer = sys.argv[1:]
    result = _do(peer, Folder.open(directory), json.loads(Path(job).read_text()))
    Path(answer).write_text(json.dumps(result))
