import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 failed")])
def test_a_missing_program_skips_but_fails_in_ci(tmp_path, ci, outcome):
    for name in ("conftest.py", "support.py"):
        shutil.copy(TESTS / name, tmp_path)
    (tmp_path / "test_it.py").write_text("from support import need\ndef test_it(): need('no-such-program', 'its-home')")
    command = [sys.executable, "-m", "pytest", "-ra"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert outcome in done.stdout and "apt-get install its-home" in done.stdout
