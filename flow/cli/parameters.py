"""The arguments and options that several commands have, and how a command reports."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

Source = Annotated[
    str, Argument(metavar="SOURCE", help="A Hub or tiktoken name, a folder or a file.")
]
Directory = Annotated[Path, Argument(metavar="DIR", help="A folder from `tokrtl generate`.")]
Files = Annotated[
    list[Path] | None,
    Argument(
        metavar="FILE...",
        help="Text files, or .jsonl files with `text` and perhaps `text_pair`, or with `messages`.",
    ),
]
Texts = Annotated[list[str] | None, Option("--text", help="A document; may be repeated.")]
Lines = Annotated[bool, Option("--lines", help="Each line of a text file is a document.")]
PlainText = Annotated[bool, Option("--plain-text", help="Special tokens in the text are text.")]
NoTemplate = Annotated[bool, Option("--no-template", help="Add no template ids.")]
Simulator = Annotated[
    str | None, Option(help="verilator, icarus or amaranth. Default: the fastest installed.")
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The seed of all that is random.")]
ImageFile = Annotated[
    Path | None, Option("--image", metavar="FILE", help="Load this image, not the core's own.")
]
Port = Annotated[str | None, Option(help="The serial port of a board that has this core.")]
WarmUp = Annotated[
    list[Path] | None,
    Option("--warm-up", metavar="FILE", help="A cache of words sees this first; may be repeated."),
]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]


def report(data: Any, lines: Iterable[str | bytes], as_json: bool, *, ok: bool = True) -> None:
    for line in [json.dumps(data, default=asdict)] if as_json else lines:
        typer.echo(line)
    if not ok:
        raise typer.Exit(1)
