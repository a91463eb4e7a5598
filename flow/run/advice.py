"""Says when another profile would be faster on the text that was run."""

from collections.abc import Mapping

from ..folder.manifest import Folder

NOTICEABLE = 0.02


def advice_on_speed(folder: Folder, clocks: int, stalls: Mapping[str, int]) -> str | None:
    """In the fast profile, BPE holds the input back only while its long-fragment unit works."""
    share = stalls.get("bpe", 0) / max(1, clocks)
    if folder.build.profile != "fast" or folder.build.pauses or share < NOTICEABLE:
        return None
    return (
        f"The long-fragment unit held the input back for {share:.0%} of the clocks. "
        "With --profile steady a core takes a byte a clock on any text."
    )
