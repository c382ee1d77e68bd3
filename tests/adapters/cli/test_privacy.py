import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evm_platform.registry.models import model_folder
from evm_plugins.kernels._dino import WEIGHTS
from tests.support import need

pytestmark = pytest.mark.slow

WHOLE_RUN = """
evm index "$0/diagnostic.mp4" --sites "$0/sites.csv" -o baseline.evm
evm retarget baseline.evm "$0/surveillance.mp4" -o results --video
evm export "$0/surveillance.mp4" --deidentify --key key -o export
"""

SLOW_REPORT = """
import sys, time
from evm_adapters.cli.main import main
from evm_adapters.reporters import json
def wait(*_):
    print(flush=True)
    time.sleep(600)
(reporter,) = [each for each in vars(json).values() if getattr(each, "__module__", "") == json.__name__]
reporter.write = wait
main()
"""


def test_a_whole_run_opens_no_connection_and_leaves_no_trace_of_telemetry(case, tmp_path):
    WEIGHTS.path()
    (home := tmp_path / "home").mkdir()
    environment = {
        "HOME": str(home),
        "EVM_MODELS": str(model_folder()),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    }
    cut_off = [need("unshare", "util-linux"), "--map-root-user", "--net"]
    watched = [need("strace", "strace"), "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    command = [*cut_off, *watched, "-o", "calls", "sh", "-ec", WHOLE_RUN, case]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert "AF_INET" not in (tmp_path / "calls").read_text()
    assert {path.name for path in (home / ".cache").iterdir()} <= {"evm", "matplotlib", "fontconfig"}
    assert (tmp_path / "results/report.html").is_file()


def test_a_terminated_run_leaves_nothing(baseline_path, case, tmp_path):
    words = ["retarget", baseline_path, case / "surveillance.mp4", "-o", tmp_path]
    with subprocess.Popen([sys.executable, "-c", SLOW_REPORT, *words], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        begun = list(tmp_path.rglob("*.csv"))
        run.terminate()
    assert begun
    assert run.returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
