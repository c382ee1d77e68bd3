import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evm_platform.base.files import staged_folder
from evm_platform.base.locks import locked


def test_output_in_a_folder_that_others_can_read_is_private(tmp_path):
    tmp_path.chmod(0o755)
    with staged_folder(tmp_path) as scratch:
        (scratch / "report.html").write_text("Testpatient")
        (scratch / "report.html").chmod(0o644)
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600


KILLED = """
import os, sys
from pathlib import Path
from evm_platform.base.files import atomic_file, staged_folder
with staged_folder(Path(sys.argv[1])) as scratch, atomic_file(Path(sys.argv[1]).with_name("a.evm")) as file:
    (scratch / "report.html").write_text("Testpatient")
    os._exit(9)
"""


@pytest.mark.parametrize("existed", [False, True])
def test_the_next_run_sweeps_what_a_killed_one_left(tmp_path, existed):
    output = tmp_path / "out"
    if existed:
        output.mkdir()
    subprocess.run([sys.executable, "-c", KILLED, output])
    assert list(tmp_path.rglob("report.html"))
    output.mkdir(exist_ok=True)
    with staged_folder(output) as scratch:
        (scratch / "new.csv").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new.csv", "out"]


def test_a_sweep_spares_running_work_and_peoples_own_files(tmp_path):
    (tmp_path / ".evm-k3_x9q0z").mkdir(mode=0o700)
    (tmp_path / ".evm-settings").touch()
    (tmp_path / ".evm-settings").chmod(0o644)
    with staged_folder(tmp_path) as first:
        (first / "first").touch()
        with staged_folder(tmp_path) as second:
            (second / "second").touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".evm-settings", "first", "second"]


def test_no_change_made_under_a_lock_is_lost(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def add_one(_):
        with locked(path):
            count = int(path.read_text())
            time.sleep(0.001)
            path.write_text(str(count + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(60)))
    assert path.read_text() == "60"
    assert list(tmp_path.iterdir()) == [path]
