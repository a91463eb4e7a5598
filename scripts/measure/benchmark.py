"""Times `tokrtl generate`, and reports its peak memory."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from . import sources


def generate(source: str, label: str) -> None:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tokrtl", "generate", source, "-o", folder]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"generate failed for {label}")
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB in the largest process")


if __name__ == "__main__":
    os.environ["TIKTOKEN_CACHE_DIR"] = str(sources.from_wheel("tiktoken"))
    for name in sys.argv[1:] or [
        sources.GPT2,
        sources.WORDPIECE[0],
        sources.T5,
        sources.XLM_R,
        "o200k_base",
    ]:
        generate(name, name)
    for count in () if sys.argv[1:] else (1_000, 12_500, 25_000, 50_000):
        generate(str(sources.with_added_tokens(count)), f"{count:,} added tokens")
