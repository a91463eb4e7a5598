"""Times one software tokenizer. This is a program, and it imports nothing of tokrtl, so that it
also runs in the Python that has `tokenizers` 1.0.

Its arguments are the peer's name, the folder that `peer_files.py` wrote, and a number of threads.
It prints a line of JSON when it has loaded the vocabulary. Then it answers each job, a line each.
"""

import ctypes
import gc
import json
import os
import pickle
import sys
import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

TOKENIZER_JSON, RANKS, PIECES, WORDS = "tokenizer.json", "ranks.pickle", "pieces.model", "vocab.txt"
LOWER_CASE = "lower-case"
"""A file of this name lies beside `WORDS` if the vocabulary is uncased."""
IF_ABSENT = {
    TOKENIZER_JSON: "it is given only a tokenizer.json",
    RANKS: "it takes only byte-level BPE",
    PIECES: "it takes only its own models",
    WORDS: "it takes only WordPiece",
}
TOKENIZERS_1 = "tokenizers-1"
SEPARATOR = b"\x1e\x1f"
"""Between the documents of a file."""


class Call(NamedTuple):
    """One way to give texts to a library. None adds a template."""

    encode: Callable[[Any], Any]
    """Only this is timed."""
    ids: Callable[[Any], Iterable[int]] = list
    """From what `encode` returned. Those of several texts are in one sequence."""
    arguments: Callable[[list[str]], Sequence[Any]] = list
    """What to call `encode` with, in turn. By default, each text."""


Calls = dict[str, Call]
"""A library's "single" call; and its "batch" and "file" calls, if it has them."""

_ids_of_one = attrgetter("ids")


def _ids_of_all(encodings: Iterable[Any]) -> Iterable[int]:
    return chain.from_iterable(encoding.ids for encoding in encodings)


def _one_batch(texts: list[str]) -> list[list[str]]:
    return [texts]


def _as_file(folder: Path, texts: list[str]) -> str:
    data = SEPARATOR.join(map(str.encode, texts))
    (path := folder / f"documents-{crc32(data)}.txt").write_bytes(data)
    return str(path)


def _tokenizers(library: Any, file: Path, threads: int) -> Calls:
    tokenizer = library.Tokenizer.from_file(str(file))
    batch = partial(tokenizer.encode_batch_fast, add_special_tokens=False)
    return {
        "single": Call(batch, _ids_of_all, lambda texts: [[text] for text in texts]),
        "batch": Call(batch, _ids_of_all, _one_batch),
    }


def _tokenizers_1(library: Any, file: Path, threads: int) -> Calls:
    if not library.__version__.startswith("1."):
        raise ValueError(f"that Python has tokenizers {library.__version__}")
    library.set_max_threads(threads)
    tokenizer = library.Tokenizer.from_file(str(file))
    tokenizer.truncation = tokenizer.padding = None
    compiled, plain = tokenizer.compile(), {"add_special_tokens": False}
    return {
        "single": Call(partial(compiled.encode, **plain), _ids_of_one),
        "batch": Call(partial(compiled.encode_batch, **plain), _ids_of_all, _one_batch),
    }


def _tiktoken(library: Any, file: Path, threads: int) -> Calls:
    encoding = library.Encoding("peer", **pickle.loads(file.read_bytes()))
    batch = partial(encoding.encode_batch, num_threads=threads, allowed_special="all")
    return {
        "single": Call(partial(encoding.encode_to_numpy, allowed_special="all")),
        "batch": Call(batch, chain.from_iterable, _one_batch),
    }


def _sentencepiece(library: Any, file: Path, threads: int) -> Calls:
    encode = library.SentencePieceProcessor(model_proto=file.read_bytes()).encode
    batch = Call(partial(encode, num_threads=threads), chain.from_iterable, _one_batch)
    return {"single": Call(encode), "batch": batch}


def _fastokens(library: Any, file: Path, threads: int) -> Calls:
    tokenizer = library.Tokenizer.from_file(str(file))
    return {
        "single": Call(tokenizer.encode, _ids_of_one),
        "batch": Call(tokenizer.encode_batch_flat, lambda flat: array("I", flat[0]), _one_batch),
    }


def _gigatoken(library: Any, file: Path, threads: int) -> Calls:
    tokenizer = library.Tokenizer.from_json(file.read_bytes())

    def ids(rows: Any) -> Iterable[int]:
        return chain.from_iterable(rows.to_list())

    def as_bytes(texts: list[str]) -> list[bytes]:
        return list(map(str.encode, texts))

    def one_source(texts: list[str]) -> list[Any]:
        return [library.TextFileSource([_as_file(file.parent, texts)], separator=SEPARATOR)]

    batch = partial(tokenizer.encode_batch, parallel=threads > 1)
    return {
        "single": Call(tokenizer.encode, arguments=as_bytes),
        "batch": Call(batch, ids, lambda texts: [as_bytes(texts)]),
        "file": Call(partial(tokenizer.encode_files, parallel=threads > 1), ids, one_source),
    }


def _tokie(library: Any, file: Path, threads: int) -> Calls:
    tokenizer = library.Tokenizer.from_json(str(file))
    first, plain = itemgetter(0), {"add_special_tokens": False}
    files = partial(tokenizer.encode_files, separator=SEPARATOR, **plain)
    return {
        "single": Call(partial(tokenizer.encode, **plain), _ids_of_one),
        "batch": Call(partial(tokenizer.encode_batch_flat, **plain), first, _one_batch),
        "file": Call(files, first, lambda texts: [[_as_file(file.parent, texts)]]),
    }


def _flash(library: Any, file: Path, threads: int) -> Calls:
    """It always adds BERT's template, which is taken off again."""
    no_limit, lowers = 1 << 20, file.with_name(LOWER_CASE).exists()
    tokenizer = library.BertTokenizerFlash(str(file), lowers, no_limit).tokenizer
    return {
        "single": Call(lambda text: tokenizer.encode(text, "longest", no_limit), lambda r: r[1:-1]),
        "batch": Call(
            lambda texts: tokenizer.batch_encode(texts, "longest", no_limit, threads > 1),
            lambda rows: chain.from_iterable(row[1:-1] for row in rows),
            _one_batch,
        ),
    }


class Library(NamedTuple):
    package: str
    file: str
    load: Callable[[Any, Path, int], Calls]


PEERS = {
    "tokenizers": Library("tokenizers", TOKENIZER_JSON, _tokenizers),
    "tiktoken": Library("tiktoken", RANKS, _tiktoken),
    "sentencepiece": Library("sentencepiece", PIECES, _sentencepiece),
    "fastokens": Library("fastokens", TOKENIZER_JSON, _fastokens),
    "gigatoken": Library("gigatoken", TOKENIZER_JSON, _gigatoken),
    "tokie": Library("tokie", TOKENIZER_JSON, _tokie),
    "flash-tokenizer": Library("flash-tokenizer", WORDS, _flash),
    TOKENIZERS_1: Library("tokenizers", TOKENIZER_JSON, _tokenizers_1),
}


def _load(library: Library, folder: Path, threads: int) -> Calls:
    if not (file := folder / library.file).exists():
        raise ValueError(IF_ABSENT[library.file])
    return library.load(import_module(library.package.replace("-", "_")), file, threads)


def _seconds(encode: Callable[[Any], Any], argument: Any) -> float:
    started = time.perf_counter()
    _result = encode(argument)  # kept, so that the time to free it does not count
    return time.perf_counter() - started


def timings(call: Call, warm_up: list[str], groups: dict[str, list[str]]) -> dict[str, Any]:
    """For each group of texts, in order, the seconds and the ids of each call that it takes.

    Nothing else runs between the timed calls, where it would push the library's tables out of the
    processor's caches. So the ids come from a second pass.
    """
    for text in chain(*groups.values()):
        # A string keeps its UTF-8 once it has been asked for it. A core is given UTF-8 too.
        ctypes.pythonapi.PyUnicode_AsUTF8(ctypes.py_object(text))
    arguments = {name: call.arguments(texts) for name, texts in groups.items()}
    for argument in call.arguments(warm_up):
        call.encode(argument)
    seconds = {name: [_seconds(call.encode, one) for one in arguments[name]] for name in groups}
    ids = {
        name: [list(map(int, call.ids(call.encode(one)))) for one in arguments[name]]
        for name in groups
    }
    return {name: list(zip(seconds[name], ids[name], strict=True)) for name in groups}


def main(library: Library, folder: Path, threads: int) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer

    def answer(**fields: Any) -> None:
        print(json.dumps(fields), file=answers, flush=True)

    if threads == 1 and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    try:
        installed = version(library.package)
    except PackageNotFoundError:
        return answer(problem="not installed")
    try:
        calls = _load(library, folder, threads)
    except Exception as error:  # each library has errors of its own
        reason = str(error).partition("\n")[0]
        return answer(version=installed, problem=f"cannot load this vocabulary: {reason:.100}")
    answer(version=installed, calls=list(calls))
    gc.disable()
    for job in map(json.loads, sys.stdin):
        answer(**timings(calls[job["call"]], job["warm_up"], job["groups"]))


if __name__ == "__main__":
    main(PEERS[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]))
