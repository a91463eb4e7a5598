"""Text and JSON from the bytes of a user's file."""

import json
from typing import Any

from .errors import TokrtlError


def parse_text(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TokrtlError(f"{name} is not UTF-8 text (at byte {error.start})") from None


def parse_json(data: bytes, name: str) -> Any:
    text = parse_text(data, name)
    if not text.strip():
        raise TokrtlError(f"{name} is empty")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TokrtlError(f"{name} is truncated or is not JSON: {error}") from None
