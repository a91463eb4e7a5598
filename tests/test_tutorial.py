import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGE)


@pytest.mark.slow
@pytest.mark.hub
def test_the_tutorial_runs_as_it_is_shown(tmp_path):
    [bench] = blocks("verilog")
    (tmp_path / "hello_tb.v").write_text(bench)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for step in re.split(r"(?m)^\$ ", "".join(blocks("console")))[1:]:
        command, _, shown = step.partition("\n")
        run = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert run.returncode == 0, (command, run.stderr)
        is_as_shown = doctest.OutputChecker().check_output(shown, run.stdout, doctest.ELLIPSIS)
        assert is_as_shown, (command, run.stdout)
    assert (tmp_path / "small" / "tokenizer_board" / "tokenizer_flash.bin").stat().st_size > 1 << 20
