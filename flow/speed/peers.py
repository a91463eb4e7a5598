"""The software tokenizers. Run as a program, this times one of them, in a process of its own.

Each is loaded from the files of a core's source, and gives ids with no template.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..folder.manifest import Folder
from ..golden.reference import SentencePiece, Tiktoken
from ..golden.spec import Bpe, Split, WordPiece
from ..golden.tokenizers_reference import Tokenizers
from ..sources.source import Source, own_vocabulary
from .search import slowest_text


class Encoder(NamedTuple):
    encode: Callable[[str], Any]
    """The call that is timed."""
    ids: Callable[[Any], Any] = lambda result: result


class NotItsFormat(Exception):
    pass


def _json_file(source: Source, scratch: Path) -> str:
    if not isinstance(source.reference.inner, Tokenizers):
        raise NotItsFormat("it is given only a tokenizer.json")
    source.reference.inner.tokenizer.save(path := str(scratch / "tokenizer.json"))
    return path


def _with_ids(tokenizer: Any) -> Encoder:
    return Encoder(lambda text: tokenizer.encode(text, add_special_tokens=False), lambda e: e.ids)


def _tokenizers(library: Any, source: Source, scratch: Path) -> Encoder:
    tokenizer = library.Tokenizer.from_file(_json_file(source, scratch))
    return Encoder(
        lambda text: tokenizer.encode_batch_fast([text], add_special_tokens=False),
        lambda encodings: encodings[0].ids,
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
    return Encoder(lambda text: encoding.encode_to_numpy(text, allowed_special="all"))


def _sentencepiece(library: Any, source: Source, scratch: Path) -> Encoder:
    if not isinstance(source.reference.inner, SentencePiece):
        raise NotItsFormat("it takes only its own models")
    return Encoder(source.reference.inner.processor.encode)


def _fastokens(library: Any, source: Source, scratch: Path) -> Encoder:
    return _with_ids(library.Tokenizer.from_file(_json_file(source, scratch)))


def _gigatoken(library: Any, source: Source, scratch: Path) -> Encoder:
    return Encoder(
        library.Tokenizer.from_json(Path(_json_file(source, scratch)).read_bytes()).encode
    )


def _tokie(library: Any, source: Source, scratch: Path) -> Encoder:
    return _with_ids(library.Tokenizer.from_json(_json_file(source, scratch)))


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
    """The seconds and ids of each text in the job's `groups`, or what its `search` has `found`.

    If the peer cannot load the vocabulary, the answer has only the `problem`.
    """
    source = own_vocabulary(folder)
    library = import_module(name.replace("-", "_"))
    with TemporaryDirectory() as scratch:
        try:
            encode, ids_of = PEERS[name](library, source, Path(scratch))
        except Exception as error:  # each library has errors of its own
            return {"problem": f"cannot load this vocabulary: {str(error).splitlines()[0]:.100}"}

    def timed(text: str) -> tuple[float, list[int]]:
        started = time.perf_counter()
        result = encode(text)
        return time.perf_counter() - started, list(map(int, ids_of(result)))

    if "search" in job:
        return {"found": slowest_text(source.spec, lambda text: timed(text)[0], **job["search"])}
    return {"groups": [list(map(timed, texts)) for texts in job["groups"]]}


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peer, directory, job, answer = sys.argv[1:]
    result = _do(peer, Folder.open(directory), json.loads(Path(job).read_text()))
    Path(answer).write_text(json.dumps(result))
