"""How long work reports itself: lines in the `tokrtl` log, and bars on a terminal."""

import logging
from typing import Any

from tqdm import tqdm

log = logging.getLogger("tokrtl")


def bar(what: str, total: int, unit: str = "B") -> Any:
    hidden = None if log.isEnabledFor(logging.INFO) else True  # None: shown on a terminal only
    return tqdm(
        desc=what, total=total, unit=unit, unit_scale=True, leave=False, delay=1, disable=hidden
    )
