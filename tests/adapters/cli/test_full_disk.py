import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import need

pytestmark = pytest.mark.slow

CONFIGURATION = """
workspace = "disk/workspace"
method = "evm"
[node]
host = "127.0.0.1"
callers = [{ ae_title = "PACS", address = "127.0.0.1" }]
"""

# The first node has room. It is killed, so that the second gets as far as writing to the database.
TWO_STARTS = """
ip link set lo up
mount -t tmpfs -o size=3m none disk
evm node --config evm.toml 2> first.log &
timeout 120 sh -c 'until grep -qs Listening first.log; do sleep 0.1; done'
kill -9 $!
wait
cat /dev/zero > disk/filling 2> /dev/null
timeout 120 evm node --config evm.toml 2> second.log
"""


def test_a_node_on_a_full_disk_says_so_in_one_line(tmp_path):
    need("ip", "iproute2")
    (tmp_path / "disk").mkdir()
    (tmp_path / "evm.toml").write_text(CONFIGURATION)
    alone = [need("unshare", "util-linux"), "--map-root-user", "--mount", "--net"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.run([*alone, "sh", "-c", TWO_STARTS], cwd=tmp_path, env=environment).returncode == 1
    (message,) = (tmp_path / "second.log").read_text().splitlines()
    assert "disk is full" in message
